package match

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzFind(f *testing.F) {
	f.Add("a\r\nb \n“c”\n", "b\n\"c\"", "x\ny", false)
	f.Add("aaa", "aa", "", true)
	f.Add("cafe\u0301 \u00a0\r\n\xff", "caf\u00e9 ", "\n", true)
	f.Add("a \nb \nb", "  \nb", "\r\n", true)
	f.Add("if a:\n\tb \n\tc\n", "b\nc", "b\n\nd", false)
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
			level := exact
			if fuzzy {
				level = shifted
			}
			if found := text[span.Start:span.End]; !bytes.Equal(level.normalize(found), level.normalize(old)) {
				t.Fatalf("%q was taken for %q", found, old)
			}
			essence := func(text string) string {
				return strings.Join(strings.Fields(string(level.normalize(strings.ReplaceAll(text, "\r", "")))), "")
			}
			if utf8.ValidString(text+replacement) && essence(span.New) != essence(replacement) {
				t.Fatalf("%q was written for %q", span.New, replacement)
			}
		}
		if got := Apply(text, spans); plainCase && got != strings.ReplaceAll(text, old, replacement) {
			t.Fatalf("got %q", got)
		}
	})
}

func randomText(rng *rand.Rand, pieces []string, n int) string {
	var text strings.Builder
	for range n {
		text.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return text.String()
}

func TestTheSearchFindsWhatThePlainOneFinds(t *testing.T) {
	defer func(size int) { chunkSize = size }(chunkSize)
	chunkSize = 16
	rng := rand.New(rand.NewPCG(7, 7))
	for range 500 {
		text := randomText(rng, []string{"a", "ab", "\n", strings.Repeat("a", 30)}, 100)
		at := rng.IntN(len(text) - 90)
		old := text[at : at+1+rng.IntN(90)]
		spans, _, err := Find(t.Context(), text, []Edit{{old, "X", true}}, 1<<20)
		if err != nil || Apply(text, spans) != strings.ReplaceAll(text, old, "X") {
			t.Fatalf("%q in %q: %v", old, text, err)
		}
		_, _, err = Find(t.Context(), text, []Edit{{old, "X", false}}, 1<<20)
		if unique := strings.Index(text, old) == strings.LastIndex(text, old); unique != (err == nil) {
			t.Fatalf("%q in %q: %v", old, text, err)
		}
	}
}

func TestChunksMakeNoDifference(t *testing.T) {
	defer func(size int) { chunkSize = size }(chunkSize)
	rng := rand.New(rand.NewPCG(8, 8))
	pieces := []string{"a", "b", "word", "“", "e\u0301", "語", " x", "\n", " \n", "\r\n", "\n  ", "\t\r\n"}
	found := 0
	for range 1000 {
		middle := randomText(rng, pieces, 1+rng.IntN(30))
		text := randomText(rng, pieces, rng.IntN(60)) + "\n" + middle + "\n" + randomText(rng, pieces, rng.IntN(60))
		edits := []Edit{{string(level(rng.IntN(4)).normalize(middle)), "X\nY", rng.IntN(2) == 0}}
		chunkSize = 1 << 20
		want, _, wantErr := Find(t.Context(), text, edits, 1<<20)
		chunkSize = 12 + rng.IntN(20)
		got, _, err := Find(t.Context(), text, edits, 1<<20)
		if !slices.Equal(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("%+v in %q: %v, %v; want %v, %v", edits, text, got, err, want, wantErr)
		}
		found += min(1, len(got))
	}
	if found < 500 {
		t.Errorf("only %d edits matched", found)
	}
}

func TestAMissNeedsNoCopyOfTheFile(t *testing.T) {
	allocated := func(size int) int {
		text := strings.Repeat("a \r\n", size/4)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if _, _, err := Find(t.Context(), text, []Edit{{Old: "  b\n  c", New: "something else"}}, 1<<30); err == nil {
			t.Fatal("it was found")
		}
		runtime.ReadMemStats(&after)
		return int(after.TotalAlloc - before.TotalAlloc)
	}
	if more := allocated(5<<17) - allocated(1<<17); more > 1<<17 {
		t.Errorf("half a MiB more of the file took %d bytes more", more)
	}
}

// countedContext ends once it has been asked so many times.
type countedContext struct {
	context.Context
	left *int
}

func (c countedContext) Err() error {
	*c.left--
	if *c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestAMissEndsWithItsContextAtEveryStage(t *testing.T) {
	text := strings.Repeat("a line\r\n", 40_000)
	edits := []Edit{{Old: "other\nlines", New: "something else"}}
	left := 1 << 30
	_, _, _ = Find(countedContext{t.Context(), &left}, text, edits, 1<<30)
	asked := 1<<30 - left
	if asked < 50 {
		t.Fatalf("the context was asked only %d times", asked)
	}
	for allowed := 0; allowed < asked; allowed += 5 {
		left = allowed
		if _, _, err := Find(countedContext{t.Context(), &left}, text, edits, 1<<30); !errors.Is(err, context.Canceled) || left < -8 {
			t.Fatalf("cancelled after %d of %d looks, it went on for %d more: %v", allowed, asked, -left, err)
		}
	}
}

func TestSearchesAreBounded(t *testing.T) {
	text := strings.Repeat("a", maxSpans+1)
	_, _, err := Find(t.Context(), text, []Edit{{Old: "a", All: true}}, 1<<30)
	if err == nil || !strings.Contains(err.Error(), fmt.Sprint(maxSpans)) {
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
