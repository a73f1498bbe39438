package fileops

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/base/confine"
)

func TestListShowsTypesAndEntersNoInnerLink(t *testing.T) {
	b := newBed(t)
	b.put("root/d/e/deep", "")
	b.put("root/.f", "abc")
	b.link("root/self", ".")
	must(t, syscall.Mkfifo(b.at("root/pipe"), 0o600))
	result, err := b.List(t.Context(), b.link("link", "root"), ListOptions{Depth: 2, MaxEntries: 100})
	must(t, err)
	var got []string
	for _, entry := range result.Entries {
		got = append(got, fmt.Sprint(entry.Name, " ", entry.Type, " ", entry.Size, entry.Target))
	}
	want := []string{".f file 3", "d dir 0", "d/e dir 0", "pipe other 0", "self symlink 0."}
	if !slices.Equal(got, want) || result.NextOffset != 0 {
		t.Fatalf("%q", got)
	}
	for name, want := range map[string]error{"none": fs.ErrNotExist, "root/.f": syscall.ENOTDIR, "root/pipe": syscall.ENOTDIR} {
		_, err = b.List(t.Context(), b.at(name), ListOptions{MaxEntries: 1})
		refused(t, err, want, b.at(name))
	}
}

func TestListPagesJoinToTheWholeFolder(t *testing.T) {
	b := newBed(t)
	var want []string
	for i := range 2500 {
		name := fmt.Sprintf("%04d", i)
		want = append(want, name)
		if i%100 == 0 {
			name += "/inner"
			want = append(want, name)
		}
		b.put(name, "")
	}
	for _, options := range []ListOptions{{Depth: 2, MaxEntries: 101}, {Depth: 2, MaxEntries: 1000, MaxBytes: 2000, EntryOverhead: 6}} {
		var got []string
		for {
			page, err := b.List(t.Context(), b.dir, options)
			must(t, err)
			if len(page.Entries) > 200 {
				t.Fatalf("a page has %d entries", len(page.Entries))
			}
			for _, entry := range page.Entries {
				got = append(got, entry.Name)
			}
			options.Offset = page.NextOffset
			if page.NextOffset == 0 {
				break
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %d entries, want %d in order", len(got), len(want))
		}
	}
}

func TestListRanksAllDepthsByTimeOrSize(t *testing.T) {
	b := newBed(t)
	var want []string
	for i := range 700 {
		name := fmt.Sprintf("d%d/%03d", i%3, i*37%700)
		want = append(want, name)
		b.put(name, strings.Repeat("x", 700-i))
		must(t, os.Chtimes(b.at(name), time.Time{}, time.Now().Add(time.Duration(2000-i)*time.Minute)))
	}
	b.put(confine.TrashName+"/large", strings.Repeat("x", 1000))
	for _, order := range []string{"modified", "size"} {
		var got []string
		for offset := 0; offset < len(want); offset += 100 {
			page, err := b.List(t.Context(), b.dir, ListOptions{Depth: 2, Sort: order, Offset: offset, MaxEntries: 100})
			must(t, err)
			for _, entry := range page.Entries {
				got = append(got, entry.Name)
			}
			if page.NextOffset != offset+100 {
				t.Fatalf("the page at %d leads to %d", offset, page.NextOffset)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("by %s: %q", order, got)
		}
	}
	_, err := b.List(t.Context(), b.dir, ListOptions{Sort: "colour"})
	if err == nil || !strings.Contains(err.Error(), "name, modified or size") {
		t.Errorf("got %v", err)
	}
}
