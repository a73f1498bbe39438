// Package units writes quantities for people to read.
package units

import (
	"fmt"
	"strings"
)

// Size writes a number of bytes in the 1024-based units that the settings take.
func Size(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprint(bytes, " B")
	}
	value, prefixes := float64(bytes)/1024, "KMGTPE"
	for value >= 1024 {
		value, prefixes = value/1024, prefixes[1:]
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + " " + prefixes[:1] + "iB"
}
