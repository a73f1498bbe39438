package transfer

import (
	"os"
	"slices"
	"strings"
)

const maxRemembered = 1000

// Memory is the path of a file that lists, by their digests, the commands that have copied a folder under a new name.
// That name is a folder when such a command is run again, which would otherwise put a second copy inside the first.
type Memory string

func (m Memory) commands() []string {
	text, _ := os.ReadFile(string(m)) // There is none at first.
	return strings.Fields(string(text))
}

func (m Memory) has(command string) bool { return slices.Contains(m.commands(), command) }

func (m Memory) add(command string) error {
	commands := append(m.commands(), command)
	text := strings.Join(commands[max(0, len(commands)-maxRemembered):], "\n") + "\n"
	if err := os.WriteFile(string(m)+".new", []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(string(m)+".new", string(m))
}
