package fileops

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"termux-mcp/fileops/charset"
	"termux-mcp/internal/test/testenv"
)

func utf16le(text string) string { return charset.UTF16LE.Encode(text) }

func TestEditsChangeOnlyWhatTheyMatch(t *testing.T) {
	for _, c := range []struct {
		name, file, old, new, want string
		fuzzy                      bool
	}{
		{"a fuzzy edit spares other lines", "“a” x² ½  \n2\nsay ‘hi’ – now \nend\n", "say 'hi' - now\nend", "bye\nend",
			"“a” x² ½  \n2\nbye\nend\n", true},
		{"trailing spaces outside the match stay", "“a”  \nb\n", `"a"`, "c", "c  \nb\n", true},
		{"trailing spaces that the file lacks", "a\nb\n", "a  ", "c", "c\nb\n", true},
		{"no-break space", "a\u00a0b\n", "a b", "c", "c\n", true},
		{"NFD file", "cafe\u0301 ne\u0301\n", "caf\u00e9", "tea", "tea ne\u0301\n", true},
		{"NFC file", "한 caf\u00e9\n", "\u1112\u1161\u11ab cafe\u0301", "tea", "tea\n", true},
		{"exact beats fuzzy", "'a'\n‘a’\n", "'a'", "b", "b\n‘a’\n", false},
		{"mixed endings stay", "one\r\ntwo\nthree\r\n", "two", "2", "one\r\n2\nthree\r\n", false},
		{"a lone CR stays", "a\rb\nc\n", "c", "d", "a\rb\nd\n", false},
		{"LF matches CRLF", "a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n", false},
		{"CRLF matches LF", "a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n", false},
		{"lines keep their own endings", "a\r\nb\nc\r\n", "a\nb\nc\n", "a\nnew\nb\nc\n", "a\r\nnew\nb\nc\r\n", false},
		{"a split line takes its ending", "a\nb\r\nc", "b", "x\ny", "a\nx\r\ny\r\nc", false},
		{"the last line takes the ending before it", "a\r\nc", "c", "x\ny", "a\r\nx\r\ny", false},
		{"old text that ends in CR", "a\r\nb\r\n", "a\r", "x\r", "x\r\nb\r\n", false},
		{"BOM", "\ufeffa\n", "a", "b", "\ufeffb\n", false},
		{"BOM in both arguments", "\ufeffa\n", "\ufeffa", "\ufeffb", "\ufeffb\n", false},
		{"BOM in the old text", "\ufeffa\n", "\ufeffa", "b", "\ufeffb\n", false},
		{"BOM in the new text", "\ufeffa\n", "a", "\ufeffb", "\ufeffb\n", false},
		{"a legacy byte stays", "n=1\ncaf\xe9\n", "n=1", "n=2", "n=2\ncaf\xe9\n", false},
		{"legacy text as it is shown", "caf\xe9\n", "café", "thé à 2€", "th\xe9 \xe0 2\x80\n", false},
		{"a stray byte in UTF-8", "é ü \xff n=1\n", "n=1", "n=日", "é ü \xff n=日\n", false},
		{"UTF-16", "\xff\xfe" + utf16le("a\r\nb😀\r\n"), "a\nb", "é\nc", "\xff\xfe" + utf16le("é\r\nc😀\r\n"), false},
		{"UTF-16 big-endian", "\xfe\xff\x00a\x00\n", "a", "b", "\xfe\xff\x00b\x00\n", false},
		{"UTF-16 without a BOM", utf16le("one two\n"), "two", "2", utf16le("one 2\n"), false},
		{"broken UTF-16", "\xff\xfea\x00\x00\xd8b\x00x", "b", "c", "\xff\xfea\x00\x00\xd8c\x00x", false},
		{"dollars", "a\n", "a", "$$ $& $1", "$$ $& $1\n", false},
		{"empty new text", "a\nb\n", "a\n", "", "b\n", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBed(t)
			b.put("f", c.file)
			result, err := b.edit("f", Edit{Old: c.old, New: c.new})
			must(t, err)
			b.holds("f", c.want)
			if result.Fuzzy != c.fuzzy || result.Replacements != 1 {
				t.Errorf("%+v", result)
			}
			b.takeBack(result.ChangeID)
			b.holds("f", c.file)
		})
	}
}

func TestABadEditSaysWhyAndChangesNothing(t *testing.T) {
	one := func(old, replacement string) []Edit { return []Edit{{Old: old, New: replacement}} }
	for _, c := range []struct {
		name, file string
		edits      []Edit
		words      []string
	}{
		{"an invented middle", "x\nfunc a() {\n\treal()\n}\n", one("func a() {\n\tmadeUp()\n}", ""),
			[]string{"not found", "3: →real()", "→madeUp()"}},
		{"spaces for tabs", "if a {\n\treturn 1\n}\n", one("    return 1", "    return 2"),
			[]string{"2: →return 1", "····return 1", "Tabs and spaces"}},
		{"a typo", "alpha\nconst limit = 100\n", one("const limit = 200", ""), []string{"2: const limit = 100"}},
		{"lines that are alike", source(8000), one("value7000 := nope(input", ""), []string{"not found. The closest", "7001: →value7000"}},
		{"a long line", strings.Repeat("x", 1<<20) + "needle=1", one("needle=2", ""), []string{"xneedle=1"}},
		{"line numbers", "one\ntwo\n", one("     1\tone\n     2\ttwo", ""), []string{"line numbers"}},
		{"made already", "the new line\n", one("what was there", "the new line"), []string{"made already"}},
		{"empty old text", "a", one("", "b"), []string{"empty"}},
		{"an empty file", "", one("a", "b"), []string{"not found", "is empty"}},
		{"no edits", "a", nil, []string{"empty"}},
		{"aa in aaa", "aaa", one("aa", "b"), []string{"ambiguous", "2 times"}},
		{"several matches", "a\nb\na\r\na", one("a", "b"), []string{"lines 1, 3, 4"}},
		{"a space that is not trailing", "foobar\n", one("foo ", "x"), []string{"not found"}},
		{"a superscript is no digit", "x²\n", one("x2", "y"), []string{"not found"}},
		{"overlap", "abc", []Edit{{Old: "ab"}, {Old: "bc"}}, []string{"edit 2", "overlaps edit 1"}},
		{"all or nothing", "a b", []Edit{{Old: "a", New: "c"}, {Old: "c", New: "d"}}, []string{"edit 2", "not found"}},
		{"outside the legacy encoding", "n=1\ncaf\xe9\n", one("n=1", "n=日"), []string{"U+65E5", "encoded"}},
		{"an unknown legacy encoding", "n=1\n\xef\xf0\xe8\xe2\xe5\xf2\n", one("n=1", "n=ü"), []string{"encoded"}},
		{"binary", "a\x00\x01\x02", one("a", "b"), []string{"binary"}},
		{"runaway growth", strings.Repeat("a", 1000), []Edit{{"a", strings.Repeat("b", 1<<20), true}}, []string{"grow"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBed(t)
			path := b.put("f", c.file)
			_, err := b.edit("f", c.edits...)
			refused(t, err, nil, append(c.words, path)...)
			if len(err.Error()) > 4000 {
				t.Errorf("the error has %d bytes", len(err.Error()))
			}
			b.holds("f", c.file)
		})
	}
}

func TestEditRefusesMissingAndHugeFiles(t *testing.T) {
	b := newBed(t)
	_, err := b.edit("no/f", Edit{Old: "a"})
	refused(t, err, fs.ErrNotExist)
	b.lacks("no")
	must(t, os.Truncate(b.put("big", "a"), maxEditBytes+1))
	_, err = b.edit("big", Edit{Old: "a"})
	refused(t, err, nil, "too large", "32 MiB")
}

func TestEditsInOrderSeeEachOthersResult(t *testing.T) {
	b := newBed(t)
	path := b.put("f", "a\nkeep\nz\n")
	edits := []Edit{{Old: "a", New: "b"}, {Old: "b", New: "c"}, {Old: "z", New: "y"}}
	result, err := b.Edit(t.Context(), path, edits, EditOptions{InOrder: true, DryRun: true, ReturnText: true})
	must(t, err)
	if result.Text != "c\nkeep\ny\n" || result.Replacements != 3 || result.ChangeID != "" ||
		result.Diff != "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n-a\n+c\n keep\n-z\n+y\n" {
		t.Fatalf("%+v", result)
	}
	_, err = b.Edit(t.Context(), path, append(edits, Edit{Old: "a"}), EditOptions{InOrder: true})
	refused(t, err, nil, "edit 4", "not found")
	b.holds("f", "a\nkeep\nz\n")
	_, err = b.Edit(t.Context(), path, edits, EditOptions{InOrder: true})
	must(t, err)
	b.holds("f", "c\nkeep\ny\n")
}

func TestALongDiffIsCutButTheEditIsWhole(t *testing.T) {
	b := newBed(t)
	path := b.put("f", strings.Repeat("é same\n", 40_000))
	result, err := b.Edit(t.Context(), path, []Edit{{"same", "other", true}}, EditOptions{MaxDiffBytes: 1000})
	must(t, err)
	if !result.DiffCut || len(result.Diff) > 1000 || !strings.HasSuffix(result.Diff, "\n") || result.Replacements != 40_000 {
		t.Fatalf("%+v", result)
	}
	b.holds("f", strings.Repeat("é other\n", 40_000))
}

// randomEdit builds a file and its expected result piece by piece, so that the check shares no logic with the matcher.
func randomEdit(rng *rand.Rand) (before, after string, edits []Edit) {
	ending := []string{"\n", "\r\n"}[rng.IntN(2)]
	noise := []string{"“q”", "x² ½", "  ", "\t", "\n", "\n", "\r\n", "\r.", "e\u0301", "\u00a0", "same\n", "--- a\n", "\\ No\n", "😀"}
	if rng.IntN(4) == 0 {
		before, after = "\ufeff", "\ufeff"
	}
	for i := range 1 + rng.IntN(8)*rng.IntN(12) {
		for range rng.IntN(30) {
			piece := noise[rng.IntN(len(noise))]
			before, after = before+piece, after+piece
		}
		inFile, sent := "'a'-\nsame\nb", "'a'-\nsame\nb"
		if rng.IntN(2) == 0 {
			inFile = "‘a’— \t\nsame\nb"
		}
		replacement := []string{"", "x", "\n", "y\nsame\nz", "\nsame\nsame\n\n"}[rng.IntN(5)]
		mark := fmt.Sprintf("<%d>", i)
		before += mark + strings.ReplaceAll(inFile, "\n", ending)
		after += strings.ReplaceAll(replacement, "\n", ending)
		edits = append(edits, Edit{Old: mark + sent, New: replacement})
	}
	tail := []string{"", "\n", " end"}[rng.IntN(3)]
	rng.Shuffle(len(edits), func(i, j int) { edits[i], edits[j] = edits[j], edits[i] })
	return before + tail, after + tail, edits
}

func TestAnEditChangesNoByteOutsideItsMatches(t *testing.T) {
	b := newBed(t)
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 200 {
		before, after, edits := randomEdit(rng)
		if i%4 == 0 {
			before, after = utf16le("\ufeff"+before), utf16le("\ufeff"+after)
		}
		b.put("f", before)
		_, err := b.edit("f", edits...)
		must(t, err)
		b.holds("f", after)
	}
}

func TestPatchAndGitApplyTurnTheDiffIntoTheNewFile(t *testing.T) {
	commands := [][]string{{testenv.Need(t, "patch"), "-p1", "--fuzz=0"}, {testenv.Need(t, "git"), "apply", "--whitespace=nowarn"}}
	b := newBed(t)
	rng := rand.New(rand.NewPCG(2, 2))
	for i := range 80 {
		before, after, edits := randomEdit(rng)
		name := []string{"f", "two words", "é\"\n\\"}[i%3]
		result, err := b.Edit(t.Context(), b.put(name, before), edits, EditOptions{DryRun: true, InOrder: i%5 == 0 && len(edits) < 4})
		must(t, err)
		b.holds(name, before)
		for _, command := range commands {
			b.put(name, before)
			cmd := exec.Command(command[0], command[1:]...)
			cmd.Dir, cmd.Env, cmd.Stdin = b.dir, []string{"HOME=" + b.dir, "GIT_DIR=" + b.dir + "/none"}, strings.NewReader(result.Diff)
			if out, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(out), "offset") {
				t.Fatalf("round %d, %s: %v: %s\n%s", i, command[0], err, out, result.Diff)
			}
			b.holds(name, after)
		}
	}
}
