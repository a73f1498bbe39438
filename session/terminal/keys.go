package terminal

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// key returns what an xterm sends for a key. In application mode, which full-screen programs
// ask for, the cursor keys send other bytes.
func key(name string, application bool) (string, error) {
	if utf8.RuneCountInString(name) == 1 {
		return name, nil
	}
	cursor := "\x1b["
	if application {
		cursor = "\x1bO"
	}
	named := map[string]string{
		"enter": "\r", "return": "\r", "tab": "\t", "shift-tab": "\x1b[Z", "esc": "\x1b", "escape": "\x1b",
		"space": " ", "backspace": "\x7f", "delete": "\x1b[3~", "insert": "\x1b[2~", "ctrl-space": "\x00",
		"up": cursor + "A", "down": cursor + "B", "right": cursor + "C", "left": cursor + "D",
		"home": cursor + "H", "end": cursor + "F",
		"pageup": "\x1b[5~", "page-up": "\x1b[5~", "pagedown": "\x1b[6~", "page-down": "\x1b[6~",
		"f1": "\x1bOP", "f2": "\x1bOQ", "f3": "\x1bOR", "f4": "\x1bOS", "f5": "\x1b[15~", "f6": "\x1b[17~",
		"f7": "\x1b[18~", "f8": "\x1b[19~", "f9": "\x1b[20~", "f10": "\x1b[21~", "f11": "\x1b[23~", "f12": "\x1b[24~",
	}
	plain := strings.NewReplacer("+", "-", "_", "-", " ", "-", "arrow", "").Replace(strings.ToLower(strings.TrimSpace(name)))
	if stroke, ok := named[plain]; ok {
		return stroke, nil
	}
	for _, prefix := range []string{"ctrl-", "control-", "c-", "^"} {
		if letter, ok := strings.CutPrefix(plain, prefix); ok && len(letter) == 1 && letter[0] >= '@' && letter[0] <= 'z' {
			return string(rune(letter[0] & 0x1f)), nil
		}
	}
	if letter, ok := strings.CutPrefix(plain, "alt-"); ok && len(letter) == 1 {
		return "\x1b" + letter, nil
	}
	return "", fmt.Errorf("unknown key %.40q; nothing was typed. Keys are enter, tab, shift-tab, esc, space, backspace, delete, insert, "+
		"up, down, left, right, home, end, pageup, pagedown, f1 to f12, ctrl-LETTER, alt-LETTER, or one character", name)
}
