//go:build unix

package config

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"termux-mcp/internal/test/testenv"
)

const docsIntro = `# Configuration

<!-- Generated from internal/config by UPDATE=1 go test ./internal/config -->

A flag beats the environment, which beats the settings file. 'termux-mcp config' prints each value and its source.
'termux-mcp config set NAME VALUE' checks a value and writes it to the file ([install.md](install.md#change-a-setting)).
The flags are '--host', '--port', '--no-auth' and '--toolsets'.

## The settings file

It is 'termux-mcp/env' under '$XDG_CONFIG_HOME', so usually '~/.config/termux-mcp/env'. The service reads it too.

'''sh
# comments, export, quotes, spaces, CRLF, a BOM and UTF-16 are all fine
MCP_PORT=9000
export MCP_SHELL = "bash"
TERMINAL_CWD=~/projects
'''

A '$' is literal, but a path may start with '~'. An empty value is unset, and an unknown name gets a warning.
Switches take 1/0, true/false, yes/no or on/off. Sizes take '51200', '50K', '50KB' or '50KiB', all 1024-based.
A bad value stops the start with exit code 2 and says what is allowed.

## Settings

| variable | default | range | meaning |
|---|---|---|---|
`

func TestDocsAndPromisedSettingsAreCurrent(t *testing.T) {
	c, err := load(t, "", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	docs := strings.ReplaceAll(docsIntro, "'", "`")
	var names []string
	for i, entry := range c.Entries {
		tag, bounds := reflect.TypeFor[Settings]().Field(i).Tag, ""
		if high := tag.Get("max"); high != "" {
			bounds = fmt.Sprintf("%01s to %s", tag.Get("min"), high)
		}
		docs += fmt.Sprintf("| `%s` | %s | %s | %s |\n", entry.Name, strings.ReplaceAll(entry.Default, "$", `\$`), bounds, entry.Doc)
		names = append(names, entry.Name)
	}
	testenv.Generated(t, "../../docs/configuration.md", docs)
	testenv.Promised(t, "testdata/promised.txt", names)
}
