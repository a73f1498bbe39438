package chars

import (
	"strings"
	"testing"
)

func TestEveryOffsetFindsItsCharacter(t *testing.T) {
	const text = "aé\x80語\xe8\xaab😀"
	for i, want := range []int{0, 1, 1, 3, 4, 4, 4, 7, 8, 9, 10, 10, 10, 10, 14} {
		if got := Start(text, i); got != want || Start([]byte(text), i) != want {
			t.Errorf("offset %d moved to %d, want %d", i, got, want)
		}
	}
}

func TestOnlyACharacterThatCouldGoOnIsCutOff(t *testing.T) {
	for data, want := range map[string]int{"": 0, "a語": 4, "a\xe8\xaa": 1, "a\xf0\x9f\x98": 1, "a\x80": 2, "a\xff": 2} {
		if got := Whole([]byte(data)); got != want {
			t.Errorf("%q: %d, want %d", data, got, want)
		}
	}
	if got := Clip("a語語", 5); got != "a語…" {
		t.Error(got)
	}
}

func TestASCIIEndsAtTheFirstOtherByte(t *testing.T) {
	for n := range 100 {
		if got := ASCIIPrefix([]byte(strings.Repeat("a", n) + "\x80" + strings.Repeat("a", 40))); got != n {
			t.Errorf("%d, want %d", got, n)
		}
	}
}
