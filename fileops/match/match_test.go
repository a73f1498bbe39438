package match

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func FuzzFind(f *testing.F) {
	f.Add("a\r\nb \n“c”\n", "b\n\"c\"", "x\ny", false)
	f.Add("aaa", "aa", "", true)
	f.Add("cafe\u0301 \u00a0\r\n\xff", "caf\u00e9 ", "\n", true)
	f.Add("a \nb \nb", "  \nb", "\r\n", true)
	f.Add("x\r\n", "1\tx\r", "y", false)
	f.Fuzz(func(t *testing.T, text, old, replacement string, all bool) {
		spans, fuzzy, err := Find(t.Context(), text, []Edit{{old, replacement, all}}, 1<<24)
		plainCase := old != "" && !strings.Contains(text+old+replacement, "\r") && strings.Contains(text, old)
		if err != nil {
			if plainCase && !errors.Is(err, ErrAmbiguous) && len(text)*len(replacement) < 1<<23 {
				t.Fatalf("text that is there was not found: %v", err)
			}
			return
		}
		at := 0
		for _, span := range spans {
			if span.Start < at || span.End <= span.Start || span.End > len(text) || len(spans) > 1 && !all {
				t.Fatalf("spans %+v", spans)
			}
			at = span.End
			level := lineView
			if fuzzy {
				level = tolerantView
			}
			if found := text[span.Start:span.End]; level(found).text != level(old).text {
				t.Fatalf("%q was taken for %q", found, old)
			}
			if strings.ReplaceAll(span.New, "\r", "") != strings.ReplaceAll(replacement, "\r", "") {
				t.Fatalf("%q was written for %q", span.New, replacement)
			}
		}
		if got := Apply(text, spans); plainCase && got != strings.ReplaceAll(text, old, replacement) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestTheIndexFindsWhatSingleScansFind(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	for range 100 {
		text := make([]byte, 500)
		for i := range text {
			text[i] = "ab\n"[rng.IntN(3)]
		}
		room, size := maxSpans, 1+rng.IntN(gramSize)
		s := searcher{&view{text: string(text)}, &room}
		var single, together []*query
		for range 20 {
			at := rng.IntN(len(text) - 20)
			q := query{Edit: Edit{All: rng.IntN(2) == 0}, pattern: s.text[at : at+size+rng.IntN(4)]}
			single, together = append(single, new(q)), append(together, new(q))
		}
		s.scanAll(t.Context(), together, size)
		for i, q := range single {
			if s.scan(t.Context(), q); len(q.found) == 0 || !slices.Equal(q.found, together[i].found) {
				t.Fatalf("%q: %v alone, %v together", q.pattern, q.found, together[i].found)
			}
		}
	}
}

func TestSearchesAreBounded(t *testing.T) {
	text := strings.Repeat("a", maxSpans+1)
	if _, _, err := Find(t.Context(), text, []Edit{{Old: "a", All: true}}, 1<<30); err == nil || !strings.Contains(err.Error(), fmt.Sprint(maxSpans)) {
		t.Error(err)
	}
	if _, _, err := Find(t.Context(), text, []Edit{{Old: "a"}}, 1<<30); !errors.Is(err, ErrAmbiguous) || len(err.Error()) > 500 {
		t.Error(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := Find(ctx, text, []Edit{{Old: "b"}}, 1<<30); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
