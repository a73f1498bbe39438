//go:build unix

// Servicefiles writes the service's scripts for a standard Termux into a folder, so that the
// packages of scripts/build.sh hold the same text as `termux-mcp service install` writes.
package main

import (
	"log"
	"os"
	"path"

	"termux-mcp/internal/termux/service"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: servicefiles PREFIX FOLDER")
	}
	prefix := os.Args[1]
	layout := service.Layout{Prefix: prefix, Home: path.Join(prefix, "../home"), Program: path.Join(prefix, "bin/termux-mcp")}
	if err := layout.WriteFiles(os.Args[2]); err != nil {
		log.Fatal(err)
	}
}
