package main

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// edits measures how edits with the wrong indentation land, and what the largest ones cost.
func (b *bench) edits() {
	b.shiftedEdits()
	fmt.Println()
	b.largestEdits()
	fmt.Println()
	b.nearMisses()
}

func (b *bench) shiftedEdits() {
	const count = 1000
	d := b.daemon("MCP_UNDO_BYTES=0")
	defer d.stop()
	goTree := filepath.Join(strings.TrimSpace(shell("go env GOROOT")), "src")
	pythonTree := strings.TrimSpace(shell(`python3 -c 'import os; print(os.path.dirname(os.__file__))'`))
	heading("1,000 edits of 1 to 12 lines", "right", "right, with a remark", "refused", "wrong, with a remark", "wrong, silently")
	for _, tree := range []struct{ name, root, suffix, level string }{
		{"Go's standard library", goTree, ".go", "\t"}, {"Python's standard library", pythonTree, ".py", "    "},
	} {
		files := sourceFiles(tree.root, tree.suffix)
		for _, how := range []string{"removed", "added", "left off the first line only"} {
			rng := rand.New(rand.NewPCG(15, 15))
			outcomes := map[string]int{}
			for range count {
				outcomes[generateEdit(rng, files, tree.level, how).try(d)]++
			}
			percent := func(n int) string { return fmt.Sprintf("%.1f%%", 100*float64(n)/count) }
			row(tree.name+", indentation "+how, percent(outcomes["right"]+outcomes["right, remark"]), percent(outcomes["right, remark"]),
				percent(outcomes["refused"]), percent(outcomes["wrong, remark"]), fmt.Sprint(outcomes["wrong"]))
		}
	}
}

func sourceFiles(root, suffix string) (files []string) {
	check(filepath.WalkDir(root+"/", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata" || entry.Name() == "site-packages":
			return fs.SkipDir
		case strings.HasSuffix(path, suffix) && must(entry.Info()).Size() < 100<<10:
			files = append(files, path)
		}
		return nil
	}))
	return files
}

// A generatedEdit turns before into after, which is a real file, but both its texts have the wrong indentation.
type generatedEdit struct{ before, after, old, replacement string }

func (e generatedEdit) try(d *server) string {
	check(os.WriteFile(d.path("source"), []byte(e.before), 0o600))
	reply := d.attempt("edit_file", args{"path": "source", "edits": []args{{"old_text": e.old, "new_text": e.replacement}}})
	outcome := "wrong"
	switch {
	case strings.HasPrefix(reply, "Error"):
		outcome = "refused"
	case string(must(os.ReadFile(d.path("source")))) == e.after:
		outcome = "right"
	}
	if strings.Contains(reply, "\n[check the diff") {
		outcome += ", remark"
	}
	return outcome
}

// generateEdit takes some real lines as the new text, and spoils them for the old: up to three are left out, or one is
// altered, or one is doubled. The old lines occur once in the file whatever their indentation, as a careful sender sees to.
func generateEdit(rng *rand.Rand, files []string, level, how string) generatedEdit {
	for {
		source := string(must(os.ReadFile(files[rng.IntN(len(files))])))
		all := slices.Collect(strings.Lines(source))
		size := 1 + rng.IntN(12)
		if len(all) <= size || !utf8.ValidString(source) {
			continue
		}
		start := rng.IntN(len(all) - size)
		newLines, at := all[start:start+size], rng.IntN(size)
		oldLines := slices.Clone(newLines)
		switch rng.IntN(3) {
		case 0:
			oldLines = slices.Delete(oldLines, at, min(size, at+1+rng.IntN(3)))
		case 1:
			oldLines[at] = strings.Replace(oldLines[at], "e", "ee", 1)
		default:
			oldLines = slices.Insert(oldLines, at, oldLines[at])
		}
		before := slices.Concat(all[:start], oldLines, all[start+size:])
		remove, put := commonIndent(slices.Concat(oldLines, newLines)), ""
		if how == "added" {
			remove, put = "", strings.Repeat(level, 1+rng.IntN(2))
		} else if strings.HasPrefix(remove, level) && rng.IntN(4) == 0 {
			remove = level
		}
		if remove+put == "" || slices.Equal(oldLines, newLines) || !endsFilled(oldLines) || !endsFilled(newLines) ||
			!occursOnce(unindented(before), unindented(oldLines)) {
			continue
		}
		e := generatedEdit{strings.Join(before, ""), source, reindent(oldLines, remove, put), reindent(newLines, remove, put)}
		if how != "removed" && how != "added" { // Such an edit is right as it stands, so a remark on it is a false alarm.
			e.old = strings.TrimPrefix(reindent(oldLines, "", ""), commonIndent([]string{oldLines[0], newLines[0]}))
			e.replacement = strings.TrimPrefix(reindent(newLines, "", ""), commonIndent([]string{oldLines[0], newLines[0]}))
		}
		return e
	}
}

func blank(line string) bool { return strings.TrimSpace(line) == "" }

func endsFilled(lines []string) bool {
	return len(lines) > 0 && !blank(lines[0]) && !blank(lines[len(lines)-1])
}

func occursOnce(text, part string) bool {
	return strings.Index(text, part) == strings.LastIndex(text, part)
}

func unindented(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(strings.TrimSpace(line) + "\n")
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func commonIndent(lines []string) string {
	common := lines[0][:len(lines[0])-len(strings.TrimLeft(lines[0], " \t"))]
	for _, line := range lines {
		for !blank(line) && !strings.HasPrefix(line, common) {
			common = common[:len(common)-1]
		}
	}
	return common
}

func reindent(lines []string, remove, put string) string {
	var text strings.Builder
	for _, line := range lines {
		if !blank(line) {
			line = put + strings.TrimPrefix(line, remove)
		}
		text.WriteString(line)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func (b *bench) largestEdits() {
	heading("an edit of 32 MiB, on a fresh daemon", "peak", "CPU time")
	const last = "the end"
	for _, c := range []struct {
		name, line, old, replacement string
		all                          bool
	}{
		{name: "one line of source", line: "an ordinary line of some source file\n", old: last, replacement: "x"},
		{name: "shifted, in short CRLF lines", line: "ab\r\n", old: "  ab\n  " + last, replacement: "  x"},
		{name: "all in one line", line: "word ", old: last, replacement: "x"},
		{name: "900,000 replacements that make it 60 MiB", line: "an ordinary line of some source file\r\n",
			old: "line", replacement: "line, which is now followed\nby more", all: true},
		{name: "Russian in Windows-1251", line: "\xef\xf0\xe8\xe2\xe5\xf2\xf1\xf2\xe2\xe8\xe5\n", old: last, replacement: "я"},
	} {
		d := b.daemon("MCP_LEGACY_ENCODING=windows-1251")
		check(os.WriteFile(d.path("f"), []byte(strings.Repeat(c.line, (32<<20-len(last))/len(c.line))+last), 0o600))
		d.call("edit_file", args{"path": "f", "edits": []args{{"old_text": c.old, "new_text": c.replacement, "replace_all": c.all}}})
		row(c.name, d.mib("VmHWM"), ms(d.cpu()))
		d.stop()
		check(os.RemoveAll(d.home))
	}
}

func (b *bench) nearMisses() {
	d := b.daemon()
	defer d.stop()
	const line = "    the same line, again and again\n"
	cost := func(lines int) time.Duration {
		check(os.WriteFile(d.path("f"), []byte(strings.Repeat(line, lines)), 0o600))
		before := d.cpu()
		edits := []args{{"old_text": strings.Repeat(line, lines/10) + "but for this", "new_text": "x"}}
		expect(d.attempt("edit_file", args{"path": "f", "edits": edits}), "not found")
		return d.cpu() - before
	}
	small, large := cost(50_000), cost(500_000)
	heading("CPU time", "50,000 lines", "500,000 lines", "ratio")
	row("a near miss of a tenth of a repetitive file", ms(small), ms(large), ratio(large, small))
}
