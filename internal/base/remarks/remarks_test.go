package remarks

import "testing"

func TestJoin(t *testing.T) {
	if got := Join("", "it is empty", "", "it was cut", "it is empty", "Read on.", "Or stop."); got != "it is empty; it was cut; Read on. Or stop." {
		t.Error(got)
	}
}
