package fileops

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"termux-mcp/fileops/charset"
)

func (b *bed) read(name string, options ReadOptions) ReadResult {
	b.t.Helper()
	if options.MaxBytes == 0 {
		options.MaxBytes = 51200
	}
	result, err := b.Read(b.t.Context(), b.at(name), options)
	must(b.t, err)
	return result
}

func TestReadGivesTheLinesAskedFor(t *testing.T) {
	const file = "1\n2\r\n3\n4"
	for _, c := range []struct {
		file    string
		options ReadOptions
		want    ReadResult
	}{
		{"", ReadOptions{}, ReadResult{}},
		{"\n", ReadOptions{Offset: -1}, ReadResult{Content: "\n", StartLine: 1, EndLine: 1, TotalLines: 1}},
		{file, ReadOptions{}, ReadResult{Content: file, StartLine: 1, EndLine: 4, TotalLines: 4}},
		{file, ReadOptions{Offset: -99}, ReadResult{Content: file, StartLine: 1, EndLine: 4, TotalLines: 4}},
		{file + "\n", ReadOptions{Offset: -2}, ReadResult{Content: "3\n4\n", StartLine: 3, EndLine: 4, TotalLines: 4}},
		{file, ReadOptions{Offset: 2, MaxLines: 2},
			ReadResult{Content: "2\r\n3\n", StartLine: 2, EndLine: 3, TotalLines: 4, Truncated: true, NextOffset: 4}},
		{file, ReadOptions{MaxBytes: 25, LineOverhead: 10},
			ReadResult{Content: "1\n2\r\n", StartLine: 1, EndLine: 2, TotalLines: 4, Truncated: true, NextOffset: 3}},
		{"a\n日本語", ReadOptions{ByteOffset: 6}, ReadResult{Content: "本語", StartLine: 2, EndLine: 2, TotalLines: 2}},
		{"\ufeffa", ReadOptions{}, ReadResult{Content: "a", StartLine: 1, EndLine: 1, TotalLines: 1, Encoding: "utf-8-bom"}},
		{utf16le("\ufeffa\r\n\u0a0a\n"), ReadOptions{Offset: -1},
			ReadResult{Content: "\u0a0a\n", StartLine: 2, EndLine: 2, TotalLines: 2, Encoding: "utf-16le"}},
	} {
		b := newBed(t)
		b.put("f", c.file)
		c.want.Size = int64(len(c.file))
		if got := b.read("f", c.options); got != c.want {
			t.Errorf("%q, %+v:\n got %+v\nwant %+v", c.file, c.options, got, c.want)
		}
	}
}

func TestReadPastTheEndSaysHowLongTheFileIs(t *testing.T) {
	b := newBed(t)
	_, err := b.Read(t.Context(), b.put("f", "a\nb\n"), ReadOptions{Offset: 3, MaxBytes: 100})
	refused(t, err, fs.ErrInvalid, "2 lines")
	_, err = b.Read(t.Context(), b.at("f"), ReadOptions{ByteOffset: 5, MaxBytes: 100})
	refused(t, err, fs.ErrInvalid, "4 bytes")
}

func TestTextAndBinaryAreToldApartByContent(t *testing.T) {
	b := newBed(t)
	for _, text := range []string{strings.Repeat("語", 2000), strings.Repeat("語", 4000), "GIF89a is a format\n", "\x1b[1mbold\x1b[0m\a\n"} {
		b.put("a.png", text)
		if got := b.read("a.png", ReadOptions{}); got.Content != text || got.Note != "" {
			t.Errorf("%.20q: %.200v", text, got)
		}
	}
	for data, mime := range map[string]string{
		"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR": "image/png", "\xff\xd8\xff\xe0\x00\x10JFIF": "image/jpeg",
		"GIF89a\x01\x00\x01\x00": "image/gif", "RIFF\x10\x00\x00\x00WEBPVP8L": "image/webp",
		"%PDF-1.4\n": "application/pdf", strings.Repeat("\x00", 100): "application/octet-stream",
	} {
		b.put("a.txt", data)
		got := b.read("a.txt", ReadOptions{})
		if !got.Binary || got.MIME != mime || got.Image != strings.HasPrefix(mime, "image/") || got.Size != int64(len(data)) {
			t.Errorf("%s: %+v", mime, got)
		}
	}
	for data, want := range map[string]string{"caf\xe9\n": "café\n", "é ü \xff\n": "é ü \ufffd\n"} {
		b.put("f", data)
		if got := b.read("f", ReadOptions{}); got.Content != want || got.Note == "" {
			t.Errorf("%+v", got)
		}
	}
}

func TestWhatIsNoRegularFileIsRefusedAtOnce(t *testing.T) {
	b := newBed(t)
	must(t, syscall.Mkfifo(b.at("pipe"), 0o600))
	for path, want := range map[string]struct {
		err  error
		word string
	}{
		b.at("pipe"): {ErrNotRegular, "FIFO"}, "/dev/zero": {ErrNotRegular, "device"}, b.dir: {ErrIsFolder, "folder"},
		b.at("none"): {fs.ErrNotExist, "no such file"}, b.link("broken", "gone"): {fs.ErrNotExist, "symlink to gone"},
	} {
		_, err := b.Read(t.Context(), path, ReadOptions{MaxBytes: 100})
		refused(t, err, want.err, path, want.word)
		_, err = b.Open(path)
		refused(t, err, want.err, path, want.word)
		if failed, ok := errors.AsType[*fs.PathError](err); !ok || failed.Path != path {
			t.Errorf("%v holds no PathError for %s", err, path)
		}
	}
}

func TestAFileThatClaimsNoSizeIsRead(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("there is no /proc")
	}
	if got := newBed(t).read("/proc/meminfo", ReadOptions{}); !strings.HasPrefix(got.Content, "MemTotal") || got.TotalLines < 5 {
		t.Fatalf("%+v", got)
	}
}

func TestTheEndsOfAHugeFileAreReadWithoutItsMiddle(t *testing.T) {
	b := newBed(t)
	f, err := os.OpenFile(b.put("log", strings.Repeat("head\n", 20_000)), os.O_WRONLY, 0)
	must(t, err)
	defer f.Close()
	_, err = f.WriteAt([]byte("\nx\ny\nz\n"), 1<<40) // A hole that would take many minutes to scan.
	must(t, err)
	if got := b.read("log", ReadOptions{MaxLines: 2}); got.Content != "head\nhead\n" || got.TotalLines != -1 || got.NextOffset != 3 {
		t.Errorf("%+v", got)
	}
	got := b.read("log", ReadOptions{Offset: -3, MaxLines: 2})
	if got.Content != "x\ny\n" || got.StartLine != -3 || got.EndLine != -2 || got.NextOffset != -1 || got.Note == "" {
		t.Errorf("%+v", got)
	}
}

// pages follows the continuations of the file f to its end, and checks each page's caps and numbers on the way.
func (b *bed) pages(options ReadOptions) string {
	b.t.Helper()
	var all strings.Builder
	for line := 1; ; {
		page := b.read("f", options)
		lines := page.EndLine - page.StartLine + 1
		if page.Content == "" || !utf8.ValidString(page.Content) || page.StartLine != line || lines > options.MaxLines ||
			lines != 1+strings.Count(page.Content[:len(page.Content)-1], "\n") ||
			len(page.Content)+lines*options.LineOverhead > options.MaxBytes {
			b.t.Fatalf("at line %d, %+v gave %+v", line, options, page)
		}
		all.WriteString(page.Content)
		line += strings.Count(page.Content, "\n")
		if !page.Truncated {
			if page.EndLine != page.TotalLines {
				b.t.Fatalf("%+v", page)
			}
			return all.String()
		}
		options.Offset, options.ByteOffset = page.NextOffset, page.NextByteOffset
	}
}

func TestPagesJoinToTheFile(t *testing.T) {
	b := newBed(t)
	rng := rand.New(rand.NewPCG(3, 3))
	pieces := []string{"a", "word ", "\n", "\r\n", "é", "語", "😀", "\u0a0a", strings.Repeat("長", 40)}
	for i := range 90 {
		text := "start"
		for range rng.IntN(200) {
			text += pieces[rng.IntN(len(pieces))]
		}
		b.put("f", []string{text, utf16le("\ufeff" + text), charset.UTF16BE.Encode("\ufeff" + text)}[i%3])
		options := ReadOptions{MaxLines: 1 + rng.IntN(9), MaxBytes: 8 + rng.IntN(200), LineOverhead: rng.IntN(4)}
		if got := b.pages(options); got != text {
			t.Fatalf("%+v: got %q, want %q", options, got, text)
		}
	}
}

func TestAFiveMegabyteLineIsPaged(t *testing.T) {
	b := newBed(t)
	text := "first\n" + strings.Repeat("語a", 5<<18) + "\nlast\n"
	b.put("f", text)
	if b.pages(ReadOptions{MaxLines: 2000, MaxBytes: 512_001}) != text {
		t.Fatal("the pages differ from the file")
	}
}

func TestLinesAreFoundAcrossChunksFromEitherEnd(t *testing.T) {
	const total = 60_000
	var text strings.Builder
	for i := range total {
		fmt.Fprintln(&text, i+1)
	}
	b := newBed(t)
	rng := rand.New(rand.NewPCG(4, 4))
	for _, data := range []string{text.String(), utf16le("\ufeff" + text.String())} {
		b.put("f", data)
		for range 30 {
			line := 1 + rng.IntN(total)
			for _, offset := range []int{line, line - total - 1} {
				got := b.read("f", ReadOptions{Offset: offset, MaxLines: 1})
				if got.Content != fmt.Sprintln(line) || got.StartLine != line || got.TotalLines != total {
					t.Fatalf("offset %d: %+v", offset, got)
				}
			}
		}
	}
}
