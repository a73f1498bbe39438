package textenc

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestLabelsAreTakenAsPeopleSpellThem(t *testing.T) {
	for label, want := range map[string]Label{
		"": {}, "UTF8": {UTF8, false}, "utf_8_sig": {UTF8, true}, "UTF-16": {UTF16LE, true}, "utf-16-be": {UTF16BE, false},
		"ISO-8859-1": {Windows1252, false}, "latin_1": {Windows1252, false}, "GB2312": {"gbk", false}, "cp936": {"gbk", false},
		"Shift-JIS": {"shift_jis", false}, "euc_kr": {"euc-kr", false}, "cp1251": {"windows-1251", false},
	} {
		if got, err := Parse(label); got != want || err != nil {
			t.Errorf("%q: %+v, %v", label, got, err)
		}
	}
	for _, label := range []string{"utf-32", "replacement", "hz-gb-2312", strings.Repeat("x", 1000)} {
		if _, err := Parse(label); err == nil || len(err.Error()) > 200 {
			t.Errorf("%.20q: %v", label, err)
		}
	}
}

func TestTheDecisionDoesNotDependOnHowMuchWasReadAtFirst(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 9))
	pieces := []string{"語", "😀", "\xe9 ", "\xe8\xaa ", strings.Repeat("plain\n", 700)}
	seen := map[Encoding]bool{}
	for range 100 {
		var data []byte
		kinds := 1 + rng.IntN(len(pieces))
		for len(data) < 3*blockSize {
			data = append(data, pieces[len(pieces)-1-rng.IntN(kinds)]...)
		}
		want, _ := Decide(t.Context(), data, nil, Hints{})
		got, err := Decide(t.Context(), data[:HeadSize+rng.IntN(blockSize)], bytes.NewReader(data), Hints{})
		if got != want || err != nil {
			t.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
		seen[got.Encoding] = true
	}
	if !seen[UTF8] || !seen[Windows1252] {
		t.Errorf("only %v came up", seen)
	}
}

// endless is a file of one letter without an end.
type endless struct{ furthest *int64 }

func (e endless) ReadAt(b []byte, at int64) (int, error) {
	*e.furthest = at
	return copy(b, bytes.Repeat([]byte("a"), len(b))), nil
}

func TestDecidingEndsWithItsLimitOrItsContext(t *testing.T) {
	var furthest int64
	if d, err := Decide(t.Context(), nil, endless{&furthest}, Hints{}); err != nil || !d.ASCII || furthest > MaxScan {
		t.Errorf("%+v, %v, after %d bytes", d, err, furthest)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Decide(ctx, nil, endless{&furthest}, Hints{}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
