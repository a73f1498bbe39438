package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
)

const maxFileBytes = 1 << 20

// assignment is one KEY=value line.
type assignment struct {
	name, value, comment string
	line                 int
}

// readFile returns the bytes and the text of the settings file, which need not exist.
func readFile(path string) (raw []byte, text string, err error) {
	info, err := os.Stat(path)
	// Without HOME the path is relative, and a file that happens to be there is not the owner's.
	if errors.Is(err, fs.ErrNotExist) || !filepath.IsAbs(path) {
		return nil, "", nil
	}
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileBytes) {
		return nil, "", errors.New("not a text file of at most 1 MiB")
	}
	raw, err = os.ReadFile(path)
	if err != nil {
		return nil, "", errors.Unwrap(err)
	}
	text, err = encodingOf(raw).NewDecoder().String(string(raw))
	return raw, text, err
}

// encodingOf goes by the BOM, which PowerShell and Notepad write.
func encodingOf(raw []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(raw, []byte("\xff\xfe")):
		return textunicode.UTF16(textunicode.LittleEndian, textunicode.UseBOM)
	case bytes.HasPrefix(raw, []byte("\xfe\xff")):
		return textunicode.UTF16(textunicode.BigEndian, textunicode.UseBOM)
	}
	return encoding.Nop // a BOM in UTF-8 stays in the text, where the parser passes over it
}

// readAssignments returns the lines that can be read, and an error for the first that cannot.
func readAssignments(path string) (found []assignment, firstErr error) {
	_, text, firstErr := readFile(path)
	for i, line := range splitLines(text) {
		a, err := parseLine(line)
		if err != nil {
			firstErr = cmp.Or(firstErr, fmt.Errorf("line %d%w", i+1, err))
		} else if a.name != "" {
			a.line = i + 1
			found = append(found, a)
		}
	}
	return found, firstErr
}

// splitLines keeps each line's ending, of whichever system. It returns at least one line.
func splitLines(text string) []string {
	return regexp.MustCompile(`[^\r\n]*(?:\r\n|\r|\n|$)`).FindAllString(text, -1)
}

// invisible is what editors and web pages leave in a file unseen.
var invisible = strings.NewReplacer("\ufeff", "", "\u200b", "", "\x1a", "")

// parseLine gives no name for a blank line or a comment. Its errors follow a line number, and
// never show the line, which may hold the token.
func parseLine(line string) (assignment, error) {
	line = strings.TrimSpace(invisible.Replace(line))
	if line == "" || line[0] == '#' {
		return assignment{}, nil
	}
	name, value, ok := strings.Cut(line, "=")
	words := strings.Fields(name)
	if len(words) == 2 && words[0] == "export" {
		words = words[1:]
	}
	if !ok || len(words) != 1 || strings.ContainsRune(line, 0) {
		return assignment{}, errors.New(" is not KEY=value")
	}
	found := assignment{name: strings.ToUpper(words[0])}
	found.value, found.comment, ok = unquote(value)
	if !ok {
		// The name is known, so `config set` can mend the line.
		return assignment{name: found.name}, errors.New(": the value's quote is not closed, or text follows it")
	}
	return found, nil
}

// unquote takes the quotes and a trailing comment off a value. Nothing is expanded.
func unquote(raw string) (value, comment string, ok bool) {
	value = strings.TrimSpace(raw)
	first, size := utf8.DecodeRuneInString(value)
	// Phone keyboards curl the quotes.
	for _, quotes := range []string{`"`, `'`, "“”", "‘’"} {
		if !strings.ContainsRune(quotes, first) {
			continue
		}
		end := strings.IndexAny(value[size:], quotes)
		if end < 0 {
			return "", "", false
		}
		comment = strings.TrimSpace(value[size+end+size:])
		return value[size : size+end], comment, comment == "" || comment[0] == '#'
	}
	previous := '='
	for i, r := range raw {
		if r == '#' && unicode.IsSpace(previous) {
			return strings.TrimSpace(raw[:i]), raw[i:], true
		}
		previous = r
	}
	return value, "", true
}
