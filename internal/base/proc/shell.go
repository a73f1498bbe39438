package proc

import (
	"fmt"
	"slices"
	"strings"
)

// MaxArgument stays below Linux's cap of 128 KiB on one argument or variable, with room for a name.
const MaxArgument = 127 << 10

// Shell is a program that runs command lines.
type Shell struct {
	Path  string
	Flags []string // go before -c
}

// FindShell returns the shell for commands. One that the owner has chosen is used as it is.
// Otherwise it is bash, and name only where there is no bash.
func (s Spawner) FindShell(name string, chosen bool) (Shell, error) {
	if !chosen {
		candidates := []string{"bash"}
		if s.Prefix != "" { // a service's PATH may lack Termux's own folder
			candidates = []string{s.Prefix + "/bin/bash"}
		}
		for _, bash := range candidates {
			if path, err := s.LookPath(bash); err == nil {
				// --norc keeps out ~/.bashrc, which bash reads below sshd, and -p keeps out BASH_ENV.
				// xpg_echo makes echo expand backslashes, as scripts written for sh expect.
				return Shell{Path: path, Flags: []string{"--norc", "-p", "-O", "xpg_echo"}}, nil
			}
		}
	}
	path, err := s.LookPath(name)
	return Shell{Path: path}, err
}

// Args returns the arguments that run line. A line too long for one argument is handed over in pieces.
func (sh Shell) Args(line string) []string {
	if strings.HasPrefix(line, "-") || strings.HasPrefix(line, "+") {
		line = " " + line // or the shell would take it for an option
	}
	start := slices.Concat([]string{sh.Path}, sh.Flags, []string{"-c"})
	if len(line) <= MaxArgument {
		return append(start, line)
	}
	var pieces []string
	joined := ""
	for line != "" {
		size := min(len(line), MaxArgument)
		pieces = append(pieces, line[:size])
		line = line[size:]
		joined += fmt.Sprintf("${%d}", len(pieces))
	}
	return slices.Concat(start, []string{`eval "set --; ` + joined + `"`, sh.Path}, pieces)
}

// IsIdentifier reports whether a shell takes name as that of a variable.
func IsIdentifier(name string) bool {
	for i, c := range name {
		letter := c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != ""
}
