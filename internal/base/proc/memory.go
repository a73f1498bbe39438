package proc

import (
	"fmt"
	"os"
	"strings"
)

// Kilobytes reads a line such as "VmRSS: 12 kB" from a file in /proc, and returns the value in bytes.
func Kilobytes(path, name string) (int64, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut("\n"+string(text), "\n"+name+":")
	var n int64
	if _, err := fmt.Sscan(rest, &n); err != nil {
		return 0, fmt.Errorf("%s has no %s", path, name)
	}
	return n << 10, nil
}
