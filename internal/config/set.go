//go:build unix

package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"termux-mcp/internal/base/atomicfile"
)

// Check validates one value with all other settings at their defaults, since those may be wrong too.
// A relative path is made absolute, as the service starts in another folder.
func Check(src Sources, name, value string) (c *Config, stored string, err error) {
	src.Flags, src.Getenv = map[string]string{name: value}, func(string) string { return "" }
	c = newConfig(src)
	values := c.chooseValues(nil)
	for i := range c.Entries {
		c.Entries[i].Source = strings.Replace(c.Entries[i].Source, FromFlag, "not saved", 1)
	}
	if _, known := values[name]; !known {
		return nil, "", Error(fmt.Sprintf("%.40q is not a setting\n`termux-mcp config` lists them", name))
	}
	stored = strings.TrimSpace(value)
	if strings.ContainsFunc(stored, unicode.IsControl) {
		return nil, "", c.Bad(name, "it must be one line of text")
	}
	if err := c.parse(values); err != nil {
		return nil, "", err
	}
	if path := c.paths()[name]; path != nil && stored != "" && stored[0] != '~' {
		stored = *path
	}
	return c, stored, nil
}

// Set gives a name its value in the settings file. All else there stays as it is: comments, line endings and the encoding.
func Set(file, name, value string) error {
	quoted, ok := quoteValue(value)
	if !ok {
		return Error("the value has so many kinds of quotes that the settings file cannot hold it")
	}
	raw, text, err := readFile(file)
	if err != nil {
		return Error(fmt.Sprintf("settings file %s: %v", file, err))
	}
	data, err := encodingOf(raw).NewEncoder().Bytes([]byte(withSetting(text, name, quoted)))
	if err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(file); err == nil { // people link it into their dotfiles
		file = target
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	mode := os.FileMode(0o600)
	if info, err := os.Stat(file); err == nil && name != TokenVar {
		mode = info.Mode().Perm()
	}
	return atomicfile.WriteFile(file, data, mode)
}

// quoteValue writes a value in the plainest way that reads back the same.
func quoteValue(value string) (string, bool) {
	for _, quoted := range []string{value, "'" + value + "'", `"` + value + `"`} {
		if read, _, ok := unquote(quoted); ok && read == value && (quoted != value || !strings.Contains(value, " ")) {
			return quoted, true
		}
	}
	return "", false
}

func lineEnding(line string) string { return line[len(strings.TrimRight(line, "\r\n")):] }

// withSetting changes the line that decides a setting, which is the last one, or adds a line.
func withSetting(text, name, quoted string) string {
	lines := splitLines(text)
	for i, line := range slices.Backward(lines) {
		found, _ := parseLine(line)
		if found.name != name {
			continue
		}
		start, _, _ := strings.Cut(line, "=")
		lines[i] = start + "=" + strings.TrimRight(quoted+" "+found.comment, " ") + lineEnding(line)
		return strings.Join(lines, "")
	}
	ending := cmp.Or(lineEnding(lines[0]), "\n")
	if text != "" && lineEnding(text) == "" {
		text += ending
	}
	return text + name + "=" + quoted + ending
}
