package disk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"
)

// Fingerprints tell whether a path still holds what a change left there. They ignore modes, and are empty for
// nothing there. They are stored, so their forms must not change.
const (
	// Small is the size up to which a file's Sum covers all its bytes and ignores its time.
	Small = 4 << 20
	// Folder is the Sum of every folder.
	Folder = "folder"

	sumEnd        = 64 << 10 // how much Sum reads at each end of a larger file
	sampleEnd     = 4 << 10  // how much Sample does
	sampleEntries = 100      // how much of a folder Sample looks at
	samplePrefix  = "mark:"
	sizePrefix    = "size:"
)

// Sum is the fingerprint of a file or symlink.
func (p Path) Sum() string {
	info, err := p.Lstat()
	if err != nil {
		return ""
	}
	return p.sum(info)
}

func (p Path) sum(info fs.FileInfo) string {
	switch {
	case info.IsDir():
		return Folder
	case info.Mode().IsRegular():
		return p.SumStart(info.Size(), info.ModTime())
	case IsLink(info):
		target, _ := p.View.Readlink(p.Abs)
		return fmt.Sprintf("link:%08x", crc32.ChecksumIEEE([]byte(target)))
	}
	return "other"
}

// SumStart is the Sum that the file would have if it were cut to size and had that time.
// A file that is not Small is known by its two ends and its time.
func (p Path) SumStart(size int64, modified time.Time) string {
	end := size
	if size > Small {
		end = sumEnd
	}
	checksum, err := p.checksum(size, end)
	if err != nil || size > Small {
		return fmt.Sprintf("file:%d:%08x:%d", size, checksum, modified.UnixNano())
	}
	return fmt.Sprintf("file:%d:%08x", size, checksum)
}

// checksum covers so many bytes at each end of the file's first size.
func (p Path) checksum(size, end int64) (uint32, error) {
	f, err := p.Open(os.O_RDONLY, 0)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	var content io.Reader = io.NewSectionReader(f, 0, size)
	if size > 2*end {
		content = io.MultiReader(io.NewSectionReader(f, 0, end), io.NewSectionReader(f, size-end, end))
	}
	hash := crc32.NewIEEE()
	_, err = io.CopyBuffer(hash, content, make([]byte, min(size+1, end+1, 32<<10)))
	return hash.Sum32(), err
}

// A Tree visits an entry and all below it, in the order of Walk, until visit returns false. name is an entry's path from
// the top, and at is where its content is, which differs in a tree that is only planned.
type Tree func(visit func(name string, at Path, info fs.FileInfo) bool)

// Tree is what is at p.
func (p Path) Tree() Tree {
	return func(visit func(string, Path, fs.FileInfo) bool) {
		p.walk(func(entry Path, info fs.FileInfo) bool { return visit(entry.Abs[len(p.Abs):], entry, info) })
	}
}

// Sum is the Sum of the top.
func (t Tree) Sum() (sum string) {
	t(func(_ string, at Path, info fs.FileInfo) bool {
		sum = at.sum(info)
		return false
	})
	return sum
}

// DeepSum is Sum, but for a folder it covers the name and Sum of all inside.
func (t Tree) DeepSum(ctx context.Context) (string, error) {
	if shallow := t.Sum(); shallow != Folder {
		return shallow, nil
	}
	hash := crc32.NewIEEE()
	t(func(name string, at Path, info fs.FileInfo) bool {
		fmt.Fprintf(hash, "%s\x00%s\x00", name, at.sum(info))
		return ctx.Err() == nil
	})
	return fmt.Sprintf("%s:%08x", Folder, hash.Sum32()), ctx.Err()
}

// Sample tells something that was moved from another thing that has taken its name, at a cost that does not grow with its size.
// It covers a little of the content and, for a folder, its identity where the file system gives it a lasting one.
func (t Tree) Sample() string {
	hash, seen, identity := crc32.NewIEEE(), 0, ""
	t(func(name string, at Path, info fs.FileInfo) bool {
		if seen == 0 && info.IsDir() {
			identity = at.identity(info)
		}
		fmt.Fprintf(hash, "%s\x00", name)
		if info.Mode().IsRegular() {
			checksum, _ := at.checksum(info.Size(), sampleEnd)
			fmt.Fprintln(hash, info.Size(), checksum)
		} else {
			fmt.Fprintln(hash, at.sum(info))
		}
		seen++
		return seen < sampleEntries
	})
	if seen == 0 {
		return ""
	}
	return fmt.Sprintf("%s%08x/%s", samplePrefix, hash.Sum32(), identity)
}

// OfSize is the fingerprint of any file of that size. It stands in for one that is known only after a write.
func OfSize(size int64) string { return fmt.Sprint(sizePrefix, size) }

// Matches reports whether t has the fingerprint, which may be of any kind.
func (t Tree) Matches(ctx context.Context, fingerprint string) bool {
	switch {
	case strings.HasPrefix(fingerprint, samplePrefix):
		sample, identity, _ := strings.Cut(fingerprint, "/")
		sampleNow, identityNow, _ := strings.Cut(t.Sample(), "/")
		return sample == sampleNow || identity != "" && identity == identityNow
	case strings.HasPrefix(fingerprint, sizePrefix):
		return strings.HasPrefix(t.Sum(), "file:"+fingerprint[len(sizePrefix):]+":")
	case strings.HasPrefix(fingerprint, Folder+":"):
		now, err := t.DeepSum(ctx)
		return err == nil && now == fingerprint
	}
	return t.Sum() == fingerprint
}

// SameBytes reports whether two files can be read and have the same content.
func SameBytes(a, b Path) bool {
	first, firstInfo, err := a.OpenRegular()
	if err != nil {
		return false
	}
	defer first.Close()
	second, secondInfo, err := b.OpenRegular()
	if err != nil {
		return false
	}
	defer second.Close()
	size := min(firstInfo.Size()+1, 256<<10)
	one, other := make([]byte, size), make([]byte, size)
	for same := firstInfo.Size() == secondInfo.Size(); same; {
		n, end := io.ReadFull(first, one)
		m, _ := io.ReadFull(second, other)
		if same = bytes.Equal(one[:n], other[:m]); end != nil {
			return same && (errors.Is(end, io.EOF) || errors.Is(end, io.ErrUnexpectedEOF))
		}
	}
	return false
}
