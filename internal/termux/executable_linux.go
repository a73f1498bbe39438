package termux

import (
	"os"
	"strings"
)

// Executable is the file that the kernel started: this program, or the system linker that loaded it.
// os.Executable will not do, as the Go of the Play build hides the linker from it.
func Executable() string {
	exe, _ := os.Readlink("/proc/self/exe") // only the service, a restart and the Play build need it
	return strings.TrimSuffix(exe, " (deleted)")
}
