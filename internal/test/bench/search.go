package main

import (
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
)

// searching compares searches with ripgrep's, and measures the memory of the largest reply.
func (b *bench) searching() {
	d := b.daemon("MCP_WAIT=120")
	defer d.stop()
	source := strings.TrimSpace(shell("go env GOROOT")) + "/src"
	heading("search of Go's source", "pattern", "termux-mcp", "ripgrep", "ratio")
	for _, c := range []struct {
		kind, pattern string
		rounds        int
	}{
		{"a literal", "ErrUnexpectedEOF", 7},
		{"a literal beyond ASCII", "世界", 7},
		{"a literal in any case", "(?i)deadline exceeded", 7},
		{"a pattern around a literal", `func \w+Context\(`, 7},
		{"a pattern without a literal", `^\s+[A-Z][A-Za-z]{20,}\s+[a-z]+$`, 5},
		{"the same, unanchored", `[A-Z][a-z]{19,}`, 5},
		{"an address and port", `\b\d{1,3}(\.\d{1,3}){3}:\d+`, 5},
		{"no match, with the advice", "ErrNowhereAtAll", 7},
	} {
		var ours, theirs string
		t := medians(c.rounds,
			func() {
				ours = d.call("search_files", args{"path": source, "text": c.pattern, "regex": true, "max_results": 5000})
			},
			func() {
				theirs = shell(`rg --hidden --heading -n -e "$1" "$2" || test $? = 1`, c.pattern, source)
			})
		if !slices.Equal(matchedLines(ours), matchedLines(theirs)) {
			log.Panicf("the matches of %s differ from ripgrep's", c.pattern)
		}
		row(c.kind, "`"+c.pattern+"`", ms(t[0]), ms(t[1]), ratio(t[0], t[1]))
	}

	fresh := b.daemon()
	defer fresh.stop()
	line := strings.Repeat(".", 290) + "\n"
	for i := range 8 {
		check(os.WriteFile(fresh.path(fmt.Sprint(i)), []byte(strings.Repeat(strings.Repeat(line, 40)+"needle\n", 700)), 0o644))
	}
	expect(fresh.call("search_files", args{"text": "needle", "context": 20, "max_results": 5000}), "capped=true")
	fmt.Printf("\nPeak memory of the daemon for 5,600 matches with `context` 20: %s.\n", fresh.mib("VmHWM"))
}

// matchedLines lists the files and line numbers in a search's output.
func matchedLines(output string) (all []string) {
	file, number := "", regexp.MustCompile(`^\d+:`)
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "/") {
			file = line
		} else if n := number.FindString(line); n != "" {
			all = append(all, file+n)
		}
	}
	slices.Sort(all)
	return all
}
