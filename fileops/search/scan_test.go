package search

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"go.uber.org/goleak"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

func TestFilesAsPeopleSaveThemMatchLikeCleanOnes(t *testing.T) {
	const clean = "first\nun café à 5 €\nlast\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	as := func(e encoding.Encoding) string {
		s, err := e.NewEncoder().String(crlf)
		must(t, err)
		return s
	}
	for name, content := range map[string]string{
		"clean": clean, "crlf": crlf, "bom": "\ufeff" + clean, "unended": strings.TrimSpace(clean),
		"utf16le":  as(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"utf16be":  as(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"utf16raw": as(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
		"latin1":   as(charmap.Windows1252),
	} {
		root := write(t, t.TempDir(), map[string]string{name: content})
		expect(t, Query{Root: root, Text: "^(first|last)$", Regex: true}, name+":1:first", name+":3:last")
		expect(t, Query{Root: root, Text: "café à 5 €\r\n"}, name+":2:un café à 5 €")
		expect(t, Query{Root: root, Text: "(?i)CAFÉ . 5 .$", Regex: true}, name+":2:un café à 5 €")
		expect(t, Query{Root: root, Text: "^$", Regex: true})
	}
}

func TestALiteralMatchesInEitherUnicodeForm(t *testing.T) {
	root := write(t, t.TempDir(), map[string]string{"f": "café (が)\ncafe\u0301 (か\u3099)\ncafe (か)"})
	for _, text := range []string{"café (が)", "cafe\u0301 (か\u3099)"} {
		expect(t, Query{Root: root, Text: text}, "f:1:café (が)", "f:2:cafe\u0301 (か\u3099)")
	}
}

func TestBinaryFilesAreSearchedOnlyWhenAskedFor(t *testing.T) {
	root := write(t, t.TempDir(), map[string]string{"bin": "\x00needle", "cjk": strings.Repeat("語", 4000) + "\nneedle"})
	expect(t, Query{Root: root, Text: "needle"}, "cjk:2:needle")
	expect(t, Query{Root: root, Text: "needle", All: true}, "bin:1:␀needle", "cjk:2:needle")
	expect(t, Query{Root: root + "/bin", Text: "needle"}, root+"/bin:1:␀needle")
}

func scanText(t *testing.T, q Query, text string, block int) []Match {
	t.Helper()
	q.Root = "/"
	p, err := compileQuery(q)
	must(t, err)
	s := newScanner(t.Context(), p, false)
	s.buf = s.buf[:block]
	s.progress = progress{src: strings.NewReader(text), want: quota{matches: maxResults, bytes: math.MaxInt}}
	must(t, s.scan())
	return s.matches
}

func TestAHugeLineGivesAShortWindow(t *testing.T) {
	half := strings.Repeat(`{"k":"語"},`, 50_000)
	root := write(t, t.TempDir(), map[string]string{"a.json": "top\n[" + half + "needle" + half + "]\r\nend\n"})
	for pattern, shown := range map[string]string{"needle": "needle", `^\[.*needle.*\]$`: "},]", `^\[`: `[{"k"`} {
		got := run(t, Query{Root: root, Text: pattern, Regex: true, Context: 1}).Matches
		if len(got) != 1 {
			t.Fatalf("%s: %d matches", pattern, len(got))
		}
		m := got[0]
		if m.Line != 2 || !strings.Contains(m.Text, shown) || !strings.Contains(m.Text, "…") || len(m.Text) > excerptBytes+10 ||
			!utf8.ValidString(m.Text) || fmt.Sprint(m.Before, m.After) != "[top] [end]" {
			t.Errorf("%s: %+v", pattern, m)
		}
	}
	expect(t, Query{Root: root, Text: `^\{|,$`, Regex: true})
}

func randomPattern(r *rand.Rand, depth int) string {
	atoms := []string{"a", "b", "ab", "ks", "K", "é", "語", "я", " ", ".", `\w`, `\s`, `[^a]`,
		"[aя]", "яé語я", `\b`, `\B`, "^", "$", `\pL`}
	if depth == 0 {
		return atoms[r.IntN(len(atoms))]
	}
	forms := []string{"%s%s", "%s%s", "%s%s", "(%s|%s)", "(%s)*%s", "%s(%s)+", "(%s)?%s", "(?i:%s)%s", "(%s){2,3}%s"}
	return fmt.Sprintf(forms[r.IntN(len(forms))], randomPattern(r, r.IntN(depth)), randomPattern(r, depth-1))
}

// plainSearch is the slow and obvious way.
func plainSearch(re *regexp.Regexp, lines []string, context int) (out []Match) {
	shown := 0
	for i, line := range lines {
		if re.MatchString(line) {
			m := Match{Line: i + 1}
			for _, before := range lines[max(shown, i-context):i] {
				m.Before = append(m.Before, excerpt([]byte(before), 0))
			}
			out, shown = append(out, m), i+1
		} else if n := len(out) - 1; n >= 0 && i < out[n].Line+context {
			out[n].After, shown = append(out[n].After, excerpt([]byte(line), 0)), i+1
		}
	}
	return out
}

func TestLinesAndContextAgreeWithPackageRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	letters := []rune("aabbksKSAB  éÉ語яЯ\u212a\u017f")
	const block = 5 * excerptBytes // so that lines and characters often straddle two reads
	rounds := 1500
	if testing.Short() {
		rounds = 200
	}
	for range rounds {
		var lines []string
		var text strings.Builder
		for range r.IntN(30) {
			line := ""
			for range r.IntN(8) {
				line += string(letters[r.IntN(len(letters))])
				if r.IntN(60) == 0 {
					line += strings.Repeat([]string{"-", "→"}[r.IntN(2)], block-r.IntN(20))
				}
			}
			lines = append(lines, line)
			text.WriteString(line + []string{"\n", "\r\n"}[r.IntN(2)])
		}
		q := Query{Text: randomPattern(r, r.IntN(4)), Regex: true, Context: r.IntN(4)}
		got := scanText(t, q, text.String(), block)
		for i, m := range got {
			if !strings.Contains(lines[m.Line-1], strings.Trim(m.Text, "…")) || !utf8.ValidString(m.Text) {
				t.Fatalf("%q: line %d shown as %q", q.Text, m.Line, m.Text)
			}
			got[i].Text = ""
		}
		if want := plainSearch(regexp.MustCompile(q.Text), lines, q.Context); !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v in %q:\n got %+v\nwant %+v", q, text.String(), got, want)
		}
	}
}

func TestASlowPatternEndsWithItsCall(t *testing.T) {
	// Each of these lines would take many seconds. TestMain fails if a reader is still at work.
	line := strings.Repeat("ab", 50_000)
	for _, text := range []string{strings.Repeat(line+"\n", 50), strings.Repeat(line, 50)} {
		root := write(t, t.TempDir(), map[string]string{"f": text})
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		res, err := Run(ctx, Query{Root: root, Text: strings.Repeat(`\w{1000}`, 9) + `\W`, Regex: true})
		cancel()
		if err != nil || !res.TimedOut || len(res.Matches) > 0 {
			t.Errorf("got %+v, %v", res, err)
		}
		goleak.VerifyNone(t)
	}
}

func TestALiteralIsFoundAtEveryOffsetInALongLine(t *testing.T) {
	const block, length = 5 * excerptBytes, 4000
	for at := 0; at <= length; at++ {
		line := strings.Repeat("-", at) + "needle" + strings.Repeat("-", length-at)
		for _, fold := range []bool{false, true} {
			if fold && at%10 != 0 {
				continue
			}
			got := scanText(t, Query{Text: "needle", IgnoreCase: fold}, line+"\r\nneedle", block)
			if len(got) != 2 || !strings.Contains(got[0].Text, "needle") || got[1].Line != 2 || strings.Contains(got[0].Text, "\r") {
				t.Fatalf("at %d: %+v", at, got)
			}
		}
	}
}

func TestLegacyTextIsFoundByItsEncodingOrTheSetting(t *testing.T) {
	for label, word := range map[string]string{"gbk": "你好", "shift_jis": "表示", "windows-1251": "Привет", "utf-16le": "你好"} {
		e, err := htmlindex.Get(label)
		must(t, err)
		// The second file shows its encoding only long after its start.
		for _, padding := range []int{0, 100_000} {
			line := "say " + word
			data, err := e.NewEncoder().String(strings.Repeat("a\n", padding) + line + "\n")
			must(t, err)
			root := write(t, t.TempDir(), map[string]string{"f": data})
			want := fmt.Sprintf("f:%d:%s", padding+1, line)
			for _, text := range []string{word, "say"} {
				expect(t, Query{Root: root, Text: text, Encoding: label}, want)
				if label != "utf-16le" {
					expect(t, Query{Root: root, Text: text, LegacyEncoding: label}, want)
				}
			}
			// The second byte of 表 is a backslash.
			expect(t, Query{Root: root, Text: `\`, LegacyEncoding: "shift_jis", Encoding: label})
		}
	}
	root := write(t, t.TempDir(), map[string]string{"f": "\x95\\"})
	expect(t, Query{Root: root, Text: `\`, LegacyEncoding: "shift_jis"})
}
