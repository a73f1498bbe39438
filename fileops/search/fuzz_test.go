package search

import (
	"regexp"
	"strings"
	"testing"
)

// Any glob and pattern gets an answer or a refusal, and the prefilter loses no line that regexp finds.
func FuzzQuery(f *testing.F) {
	lines := []string{"Hello print(x)", "alpha beta", "", "привет, мир 42"}
	root := write(f, f.TempDir(), map[string]string{"src/app.ts": strings.Join(lines, "\n") + "\n"})
	f.Add("app.{ts,tsx}", `(?i)hel+o|\d{2}$`)
	f.Add("**/{a,{b,[c}]}}", `a\|b`)
	f.Fuzz(func(t *testing.T, name, text string) {
		q := Query{Root: root, Name: name, Text: text}
		if r, err := Run(t.Context(), q); err == nil {
			Remarks(t.Context(), q, r)
		}
		pattern, err := regexp.Compile(text)
		r, runErr := Run(t.Context(), Query{Root: root, Text: text, Regex: true})
		if err != nil || runErr != nil || text == "" {
			return
		}
		want := 0
		for _, line := range lines {
			if pattern.MatchString(line) {
				want++
			}
		}
		if len(r.Matches) != want {
			t.Errorf("%q matches %d lines, want %d", text, len(r.Matches), want)
		}
	})
}
