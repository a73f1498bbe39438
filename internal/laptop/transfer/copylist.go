package transfer

import (
	"os"
	"slices"
	"strings"
)

const maxRemembered = 1000

// CopyList is the path of a file that lists, by their digests, the commands that have copied a folder under a new name.
// That name is a folder when such a command is run again, which would otherwise put a second copy inside the first.
type CopyList string

func (l CopyList) commands() []string {
	text, _ := os.ReadFile(string(l)) // There is none at first.
	return strings.Fields(string(text))
}

func (l CopyList) has(command string) bool { return slices.Contains(l.commands(), command) }

func (l CopyList) add(command string) error {
	commands := append(l.commands(), command)
	text := strings.Join(commands[max(0, len(commands)-maxRemembered):], "\n") + "\n"
	if err := os.WriteFile(string(l)+".new", []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(string(l)+".new", string(l))
}
