package spool

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"termux-mcp/session/escape"
)

// disk is a Reserve with a fixed amount of room.
type disk struct{ used, size int64 }

func (d *disk) reserve(n int64) bool {
	if d.used+n > d.size {
		return false
	}
	d.used += n
	return true
}

func fill(t *testing.T, limit int64, d *disk, data []byte) *Buffer {
	t.Helper()
	b := New(Options{Path: filepath.Join(t.TempDir(), "out"), Limit: limit, Reserve: d.reserve})
	random := rand.New(rand.NewPCG(1, uint64(len(data))))
	for len(data) > 0 {
		n := min(len(data), 1+random.IntN(64<<10))
		b.Append(data[:n])
		data = data[n:]
	}
	return b
}

func roomy() *disk { return &disk{size: 1 << 30} }

func text(random *rand.Rand, size int) []byte {
	pieces := []string{"a", "é", "日", "😀", "\n", "\r\n", "\x1b[1m"}
	var out []byte
	for len(out) < size {
		out = append(out, pieces[random.IntN(len(pieces))]...)
	}
	return out
}

func clean(raw []byte, _ int64) []byte { return escape.Clean(raw, false) }

func TestPagesJoinToTheExactOutput(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		size := 1 << random.IntN(19)
		want := text(random, size)
		// A low limit moves the end into the tail, which must join without a seam.
		b := fill(t, []int64{1 << 30, int64(size/2 + 1)}[seed%2], roomy(), want)
		b.Close()
		if seed%3 == 0 {
			b.Save()
		}
		var got []byte
		for page := (Page{}); !page.EOF; {
			var err error
			page, err = b.Page(page.Next, 1+random.IntN(size/20+3))
			if err != nil || len(page.Data) == 0 || !utf8.Valid(page.Data) {
				t.Fatalf("seed %d: page %+v, %v", seed, page, err)
			}
			got = append(got, page.Data...)
		}
		if !bytes.Equal(got, want) {
			t.Fatalf("seed %d: the pages differ from the output", seed)
		}
	}
}

func TestPagesAdvanceThroughBinaryOutput(t *testing.T) {
	want := make([]byte, 3000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	b := fill(t, 1<<30, roomy(), want)
	b.Close()
	var got []byte
	for page := (Page{}); !page.EOF && len(got) <= len(want); got = append(got, page.Data...) {
		page, _ = b.Page(page.Next, 2)
		if len(page.Data) == 0 {
			t.Fatalf("stuck at %d", page.Next)
		}
	}
	if !bytes.Equal(got, want) {
		t.Error("the pages differ from the output")
	}
}

func TestHalfACharacterWaitsForItsRest(t *testing.T) {
	b := fill(t, 100, roomy(), []byte("a\xe6\x97"))
	page, _ := b.Page(0, 10)
	e, _ := b.Excerpt(0, Cut{Head: 10, Tail: 10}, clean)
	if string(page.Data) != "a" || page.EOF || e.Head != "a" || e.Next != 1 {
		t.Fatalf("got %+v and %+v", page, e)
	}
	b.Append([]byte("\xa5"))
	page, _ = b.Page(-1, 10)
	if string(page.Data) != "日" || page.Offset != 1 {
		t.Errorf("got %+v", page)
	}
}

func TestWithoutRoomTheHeadAndTheTailAreKept(t *testing.T) {
	var all []byte
	for i := range 300_000 {
		all = fmt.Appendln(all, i)
	}
	for name, c := range map[string]struct{ limit, disk int64 }{
		"limit": {100_000, 1 << 30}, "disk fills": {1 << 30, 500_000}, "disk is full": {1 << 30, 0},
	} {
		d := &disk{size: c.disk}
		b := fill(t, c.limit, d, all)
		b.Close()
		b.Save()
		head, _ := b.Page(0, 1<<20)
		tail, _ := b.Page(head.Next, 1<<20)
		if len(head.Data) < memoryLimit || !bytes.HasPrefix(all, head.Data) || !bytes.Equal(tail.Data, last(all, tailLimit)) ||
			tail.Dropped != tail.Offset-head.Next || !tail.EOF {
			t.Errorf("%s: head %d bytes, tail %d at %d, dropped %d", name, len(head.Data), len(tail.Data), tail.Offset, tail.Dropped)
		}
		if e, _ := b.Excerpt(0, Cut{Head: 4, Tail: 7}, clean); e.Head != "0\n1\n" || e.Tail != "299999\n" || e.Dropped != tail.Dropped {
			t.Errorf("%s: got %+v", name, e)
		}
		if name == "limit" {
			loaded, _ := Load(b.opts, int64(len(all)))
			if again, _ := loaded.Page(head.Next, 1<<20); !bytes.Equal(again.Data, tail.Data) {
				t.Error("the tail did not survive a restart")
			}
		}
		if b.Remove(); d.used != 0 {
			t.Errorf("%s: %d bytes still reserved", name, d.used)
		}
	}
}

func TestExcerptCutsBetweenCharactersAndSequences(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		raw := text(random, 2000)
		b := fill(t, 1<<30, roomy(), raw)
		b.Close()
		e, err := b.Excerpt(0, Cut{Head: 1 + random.IntN(50), Tail: 1 + random.IntN(50), Chars: seed%2 == 0}, clean)
		if shown := e.Head + e.Tail; err != nil || !utf8.ValidString(shown) || strings.ContainsAny(shown, "[1m") ||
			e.Tail != string(clean(raw[e.OmittedAt+e.Omitted:], 0)) {
			t.Fatalf("seed %d: got %+v, %v", seed, e, err)
		}
	}
}

func TestSearchContinuesWhereItStopped(t *testing.T) {
	var all, want []byte
	for i := range 100_000 {
		if i%9000 == 0 {
			want = fmt.Appendf(want, "%d: error %d\n", len(all), i)
			all = fmt.Appendf(all, "\x1b[31merror\x1b[0m %d\r\n", i)
		}
		all = fmt.Appendln(all, "line", i)
	}
	b := fill(t, 1<<30, roomy(), all)
	b.Close()
	var got []byte
	for page := (Page{}); !page.EOF; got = append(got, page.Data...) {
		page, _ = b.Search(t.Context(), regexp.MustCompile(`^error \d+$`), page.Next, 50)
	}
	if !bytes.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
