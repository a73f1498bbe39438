package match

import (
	"context"
	"regexp"
	"strings"
	"testing"
)

func TestFirstAgreesWithRegexp(t *testing.T) {
	for _, padding := range []int{0, stride, 3 * stride} {
		text := []byte(strings.Repeat("é", padding) + "\nport 80\xff\nend")
		for _, source := range []string{`port \d+`, `(?m)^end$`, `^end`, `(?i)PORT`, `\x{fffd}`, `\bort`, `none`, `$`} {
			pattern, want := regexp.MustCompile(source), -1
			if at := pattern.FindIndex(text); at != nil {
				want = at[0]
			}
			if got, err := First(t.Context(), pattern, text); got != want || err != nil {
				t.Errorf("%s after %d: got %d, %v, want %d", source, padding, got, err, want)
			}
		}
	}
}

// endsAfter is a context that ends once it has been asked a number of times.
type endsAfter struct {
	context.Context
	left int
}

func (c *endsAfter) Err() error {
	c.left--
	if c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestAMatchStopsInTheMiddleOfALineAndClaimsNothing(t *testing.T) {
	at, err := First(&endsAfter{t.Context(), 3}, regexp.MustCompile(`\w$`), []byte(strings.Repeat("a", 100*stride)))
	if at != -1 || err == nil {
		t.Errorf("got %d, %v", at, err)
	}
}
