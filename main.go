// termux-mcp turns an Android phone running Termux into a machine that an AI agent can work on.
package main

import (
	"os"

	"termux-mcp/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
