package charset

import (
	"math/rand/v2"
	"testing"
)

func TestWhatWasDecodedEncodesToTheSameBytes(t *testing.T) {
	data := make([]byte, 4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for _, e := range []Encoding{UTF8, UTF16LE, UTF16BE, Legacy} {
		if e.Encode(e.Decode(string(data))) != string(data) {
			t.Errorf("%s lost bytes", e)
		}
	}
}

func TestTheReleasedNamesKeepTheirMeaning(t *testing.T) {
	for _, c := range []struct {
		head string
		enc  Encoding
		bom  int
		r    rune
		size int
	}{
		{"\ufeff語", UTF8, 3, '語', 3}, {"\xff\xfe\x3d\xd8\x00\xde", UTF16LE, 2, '😀', 4}, {"\xfe\xff\x00a\x00b", UTF16BE, 2, 'a', 2},
		{"\xe9a", UTF8, 0, '\ufffd', 1},
	} {
		enc, bom, ok := Sniff([]byte(c.head))
		if r, size := enc.Next([]byte(c.head[bom:])); enc != c.enc || bom != c.bom || !ok || r != c.r || size != c.size {
			t.Errorf("%q: %s, %d, %v, then %q of %d bytes", c.head, enc, bom, ok, r, size)
		}
	}
	holed := []byte("a line of a log before the cut\n\x00\x00and one after it\n")
	_, _, ok := Sniff(holed)
	_, _, okNamed := SniffNamed(holed)
	if ok || !okNamed || Refine([]byte("caf\xe9")) != Legacy || Refine([]byte("é\xff")) != UTF8 || Legacy.Decode("\x80\x81") != "€\u0081" {
		t.Errorf("text with NULs: %v, by name: %v; or legacy text is misjudged", ok, okNamed)
	}
	if CheckLegacy("caf\xe9", "ü") != nil || CheckLegacy("caf\xe9", "日") == nil || CheckLegacy("\xef\xf0\xe8\xe2", "ü") == nil {
		t.Error("CheckLegacy misjudges")
	}
}
