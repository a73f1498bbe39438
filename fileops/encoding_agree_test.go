package fileops

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"termux-mcp/fileops/search"
)

const everyEncoding = `utf-8 utf-16le utf-16be gbk gb18030 big5 shift_jis euc-jp iso-2022-jp euc-kr ibm866 koi8-r koi8-u macintosh
	iso-8859-2 iso-8859-3 iso-8859-4 iso-8859-5 iso-8859-6 iso-8859-7 iso-8859-8 iso-8859-8-i iso-8859-10 iso-8859-13 iso-8859-14
	iso-8859-15 iso-8859-16 windows-874 windows-1250 windows-1251 windows-1252 windows-1253 windows-1254 windows-1255 windows-1256
	windows-1257 windows-1258 x-mac-cyrillic x-user-defined`

// An alphabet makes text for one encoding, and its bytes by the library alone.
type alphabet struct {
	encoding.Encoding
	rng   *rand.Rand
	other []string // beyond ASCII
	sly   []string // those of other that have an ASCII byte
}

func newAlphabet(t *testing.T, label string, rng *rand.Rand) *alphabet {
	enc, err := htmlindex.Get(label)
	must(t, err)
	a := &alphabet{Encoding: enc, rng: rng}
	for _, span := range [][2]rune{{0xa1, 0x6ff}, {0xe01, 0xe30}, {0x3041, 0x30f0}, {0x5b00, 0x5d00}, {0xac00, 0xac80}, {0xf780, 0xf7ff},
		{0xff66, 0xff80}, {0x1f600, 0x1f610}, {0x0a0a, 0x0a0a}} {
		for r := span[0]; r <= span[1]; r++ {
			data, err := enc.NewEncoder().String(string(r))
			back, _ := enc.NewDecoder().String(data)
			if err != nil || back != string(r) || unicode.IsMark(r) {
				continue
			}
			a.other = append(a.other, string(r))
			if strings.ContainsAny(data, "\\@[a0\n") {
				a.sly = append(a.sly, string(r))
			}
		}
	}
	return a
}

func (a *alphabet) pick(from []string) string { return from[a.rng.IntN(len(from))] }

func (a *alphabet) words(n int) string {
	var text strings.Builder
	for range n {
		switch kind := a.rng.IntN(4); {
		case kind == 0:
			text.WriteString(a.pick([]string{`\`, "@", "[", "a", "0", " "}))
		case kind == 1 && len(a.sly) > 0:
			text.WriteString(a.pick(a.sly))
		default:
			text.WriteString(a.pick(a.other))
		}
	}
	return text.String()
}

func (a *alphabet) bytes(t *testing.T, text string) string {
	data, err := a.NewEncoder().String(text)
	must(t, err)
	return data
}

func TestReadSearchEditAndAppendAgreeInEveryEncoding(t *testing.T) {
	rounds := 4
	if testing.Short() {
		rounds = 1
	}
	for i, label := range strings.Fields(everyEncoding) {
		t.Run(label, func(t *testing.T) {
			a := newAlphabet(t, label, rand.New(rand.NewPCG(15, uint64(i))))
			for round := range rounds {
				// The encoding comes from the argument, or else from a byte order mark or the setting.
				given, legacy, mark := label, "", ""
				switch {
				case round%2 == 0, label == "iso-2022-jp", label == "windows-1252": // As the default, it is only a guess.
				case strings.HasPrefix(label, "utf"):
					given, mark = "", "\ufeff"
				default:
					given, legacy = "", label
				}
				a.checkAgreement(t, given, legacy, mark, round == 3)
			}
		})
	}
}

func (a *alphabet) checkAgreement(t *testing.T, given, legacy, mark string, late bool) {
	b := newBed(t)
	b.Engine = New(Options{UndoDir: b.undoDir, LegacyEncoding: legacy})
	ending, text := a.pick([]string{"\n", "\r\n"}), ""
	if late { // Nothing tells the encoding within the first blocks.
		text = strings.Repeat(strings.Repeat("filler", 170)+ending, 140)
	}
	for range 12 {
		text += a.words(a.rng.IntN(30)) + ending
	}
	path := b.put("f", a.bytes(t, mark+text))
	options := ReadOptions{MaxLines: 1 + a.rng.IntN(9), MaxBytes: 30 + a.rng.IntN(60), Encoding: given}
	if late {
		options.MaxLines, options.MaxBytes = 100, 100_000
	}
	if got := b.pages(options); got != text {
		t.Fatalf("%+v: read %q, want %q", options, got, text)
	}

	for _, old := range []string{`\`, "a", a.pick(strings.Split(strings.ReplaceAll(text, "filler", ""), ""))} {
		if !strings.Contains(text, old) || strings.TrimSpace(old) == "" {
			continue
		}
		var want, got []string
		for i, line := range strings.Split(text, ending) {
			if strings.Contains(line, old) {
				want = append(want, fmt.Sprint(i+1, line))
			}
		}
		found, err := search.Run(t.Context(), search.Query{Root: b.dir, Text: old, Encoding: given, LegacyEncoding: legacy})
		must(t, err)
		for _, m := range found.Matches {
			got = append(got, fmt.Sprint(m.Line, m.Text))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("a search for %q found %q, want %q", old, got, want)
		}

		replacement := a.words(a.rng.IntN(3))
		result, err := b.Edit(t.Context(), path, []Edit{{old, replacement, true}}, EditOptions{Encoding: given, MaxDiffBytes: 1000})
		must(t, err)
		if result.Replacements != strings.Count(text, old) {
			t.Fatalf("%d replacements of %q, want %d", result.Replacements, old, strings.Count(text, old))
		}
		text = strings.ReplaceAll(text, old, replacement)
		b.holds("f", a.bytes(t, mark+text))
	}

	added := a.words(8)
	_, err := b.Write(t.Context(), path, added, WriteOptions{Append: true, Encoding: given})
	must(t, err)
	b.holds("f", a.bytes(t, mark+text+added))
}
