package termux

import "os"

// Executable is this program's file.
func Executable() string {
	exe, _ := os.Executable() // only a restart needs it
	return exe
}
