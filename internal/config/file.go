package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 1 << 20

// assignment is one KEY=value line.
type assignment struct {
	name, value string
	line        int
}

// readFile reads the settings file, which need not exist.
func readFile(path string) ([]assignment, error) {
	info, err := os.Stat(path)
	// Without HOME the path is relative, and a file that happens to be there is not the owner's.
	if errors.Is(err, fs.ErrNotExist) || !filepath.IsAbs(path) {
		return nil, nil
	}
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileBytes) {
		return nil, errors.New("not a text file of at most 1 MiB")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close()
	// PowerShell and Notepad write a BOM, and may write UTF-16.
	data, err := io.ReadAll(transform.NewReader(f, textunicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	return parseFile(string(data))
}

func parseFile(text string) ([]assignment, error) {
	var found []assignment
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\u200b", "", "\x1a", "").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		name, value, ok := strings.Cut(line, "=")
		words := strings.Fields(name)
		if len(words) == 2 && words[0] == "export" {
			words = words[1:]
		}
		// The line itself is not shown: it may hold the token.
		if !ok || len(words) != 1 || strings.ContainsRune(line, 0) {
			return nil, fmt.Errorf("line %d is not KEY=value", i+1)
		}
		if value, ok = unquote(value); !ok {
			return nil, fmt.Errorf("line %d: the value's quote is not closed, or text follows it", i+1)
		}
		found = append(found, assignment{strings.ToUpper(words[0]), value, i + 1})
	}
	return found, nil
}

// unquote takes the quotes and a trailing comment off a value. Nothing is expanded.
func unquote(raw string) (value string, ok bool) {
	value = strings.TrimSpace(raw)
	first, size := utf8.DecodeRuneInString(value)
	// Phone keyboards curl the quotes.
	for _, quotes := range []string{`"`, `'`, "“”", "‘’"} {
		if !strings.ContainsRune(quotes, first) {
			continue
		}
		end := strings.IndexAny(value[size:], quotes)
		if end < 0 {
			return "", false
		}
		rest := strings.TrimSpace(value[size+end+size:])
		return value[size : size+end], rest == "" || rest[0] == '#'
	}
	previous := '='
	for i, r := range raw {
		if r == '#' && unicode.IsSpace(previous) {
			return strings.TrimSpace(raw[:i]), true
		}
		previous = r
	}
	return value, true
}
