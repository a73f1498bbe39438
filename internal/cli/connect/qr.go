package connect

import (
	"fmt"
	"strings"

	"rsc.io/qr"
)

const (
	phoneColumns = 45 // a phone's terminal, upright
	margin       = 4  // modules of white around the code, as its standard asks
	leastMargin  = 2  // which scanners still read
)

// QR draws text for a terminal, two modules to a character. It fails where a phone's screen
// would wrap the code.
func QR(text string) (string, error) {
	code, err := qr.Encode(text, qr.L)
	if err != nil || code.Size+2*leastMargin > phoneColumns {
		return "", fmt.Errorf("a URL of %d characters makes a QR code wider than %d columns; a shorter token would fit",
			len(text), phoneColumns)
	}
	edge := min(margin, (phoneColumns-code.Size)/2)
	// Themes change the first 16 colours and the defaults, but not 16 and 231, black and white.
	colour := map[bool]string{true: "16", false: "231"}
	var out strings.Builder
	for y := -edge; y < code.Size+edge; y += 2 {
		pen := ""
		for x := -edge; x < code.Size+edge; x++ {
			top, bottom := code.Black(x, y), code.Black(x, y+1)
			if next := "\x1b[38;5;" + colour[bottom] + ";48;5;" + colour[top] + "m"; next != pen {
				pen = next
				out.WriteString(pen)
			}
			// The background fills a cell whatever the font, where a full block may leave gaps.
			if top == bottom {
				out.WriteByte(' ')
			} else {
				out.WriteRune('▄')
			}
		}
		out.WriteString("\x1b[0m\n")
	}
	return out.String(), nil
}
