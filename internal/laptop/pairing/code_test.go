package pairing

import (
	"strings"
	"testing"
)

func TestACodeHolds80BitsOfTheHashAndAFreshSecret(t *testing.T) {
	// The SHA-256 of "abc" begins ba7816bf8f01cfea4141.
	one, other := NewCode([]byte("abc")), NewCode([]byte("abc"))
	if !strings.HasPrefix(one.String(), "q9w1-dfwf-077y-mga1-") || len(one.Secret) != 8 || one == other {
		t.Errorf("got %v and %v", one, other)
	}
}

func TestACodeIsReadAsPeopleTypeIt(t *testing.T) {
	want := Code{"q9w1dfwf077ymga1", "01abcdef"}
	for _, typed := range []string{want.String(), "Q9WIDFWFO77YMGALOLABCDEF", " q9w1 dfwf\u00a0077y–mga1—01ab cdef\r\n"} {
		if got, err := ParseCode(typed); got != want {
			t.Errorf("%q: got %v, %v", typed, got, err)
		}
	}
	for _, typed := range []string{"", want.String()[1:], want.String() + "0", "u" + want.String()[1:]} {
		if _, err := ParseCode(typed); err == nil {
			t.Errorf("%q was accepted", typed)
		}
	}
}
