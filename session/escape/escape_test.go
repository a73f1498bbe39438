package escape

import (
	"bytes"
	"testing"
	"unicode/utf8"
)

var cleaned = map[string]string{
	"plain\n":                            "plain\n",
	"\x1b[1;31mred\x1b[0m\n":             "red\n",
	"10%\r50%\r100%\nok\n":               "100%\nok\n",
	"done\r":                             "done",
	"a\r\nb\r\n":                         "a\r\nb\r\n",
	"one\x1b[2K\x1b[1Gtwo":               "two",
	"\x1b]0;title\atext":                 "text",
	"\x1b]8;;u\x1b\\link\x1b]8;;\x1b\\.": "link.",
	"\x1b]unended\nerror: kept\n":        "unended\nerror: kept\n",
	"\x1b(Bx\x1b=y":                      "xy",
	"a\n\bé\bN\bN":                       "a\nN",
	"\x1b[12\nnext":                      "\nnext",
}

func TestCleanShowsWhatAPersonWouldSee(t *testing.T) {
	for raw, want := range cleaned {
		if got := Clean([]byte(raw), false); string(got) != want {
			t.Errorf("%q: got %q, want %q", raw, got, want)
		}
	}
	if got := Clean([]byte("a\a\r\r\nb\r\n"), true); string(got) != "a\nb\n" {
		t.Errorf("from a terminal: got %q", got)
	}
}

func TestWholeHoldsBackWhatIsCutOff(t *testing.T) {
	for raw, want := range map[string]int{"ab": 2, "a\xe6\x97": 1, "a日": 4, "a\x1b[3": 1, "a\x1b[3m": 5, "a\x1b": 1, "a\xff": 2} {
		if got := Whole([]byte(raw)); got != want {
			t.Errorf("%q: got %d, want %d", raw, got, want)
		}
	}
}

func FuzzClean(f *testing.F) {
	for raw := range cleaned {
		f.Add([]byte(raw), false)
	}
	f.Fuzz(func(t *testing.T, raw []byte, terminal bool) {
		got := Clean(raw, terminal)
		switch {
		case len(got) > len(raw), bytes.IndexByte(got, ESC) >= 0:
			t.Errorf("%q gave %q", raw, got)
		case bytes.Count(got, []byte("\n")) != bytes.Count(raw, []byte("\n")):
			t.Errorf("%q lost a line: %q", raw, got)
		case utf8.Valid(raw) && !utf8.Valid(got):
			t.Errorf("%q split a character: %q", raw, got)
		}
	})
}
