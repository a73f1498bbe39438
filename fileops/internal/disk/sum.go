package disk

import (
	"context"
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

	sumEnd      = 64 << 10 // how much Sum reads at each end of a larger file
	markEnd     = 4 << 10  // how much Mark does
	markEntries = 100      // how much of a folder Mark looks at
	markPrefix  = "mark:"
)

// Sum is the fingerprint of a file or symlink.
func (p Place) Sum() string {
	info, err := p.Lstat()
	if err != nil {
		return ""
	}
	return p.sum(info)
}

func (p Place) sum(info fs.FileInfo) string {
	switch {
	case info.IsDir():
		return Folder
	case info.Mode().IsRegular():
		return p.SumStart(info.Size(), info.ModTime())
	case IsLink(info):
		target, _ := p.View.Readlink(p.Path)
		return fmt.Sprintf("link:%08x", crc32.ChecksumIEEE([]byte(target)))
	}
	return "other"
}

// SumStart is the Sum that the file would have if it were cut to size and had that time.
// A file that is not Small is known by its two ends and its time.
func (p Place) SumStart(size int64, modified time.Time) string {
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
func (p Place) checksum(size, end int64) (uint32, error) {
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
	_, err = io.CopyBuffer(hash, content, make([]byte, min(end+1, 32<<10)))
	return hash.Sum32(), err
}

// DeepSum is Sum, but for a folder it covers the name and Sum of all inside.
func (p Place) DeepSum(ctx context.Context) (string, error) {
	shallow := p.Sum()
	if shallow != Folder {
		return shallow, nil
	}
	hash := crc32.NewIEEE()
	err := p.Walk(ctx, func(entry Place, info fs.FileInfo) bool {
		fmt.Fprintf(hash, "%s\x00%s\x00", entry.Path[len(p.Path):], entry.sum(info))
		return true
	})
	return fmt.Sprintf("%s:%08x", Folder, hash.Sum32()), err
}

// Mark tells what was moved from a stranger of the same name, at a cost that does not grow with its size.
// It is a sample of the content and, for a folder, its identity where the file system gives it a lasting one.
func (p Place) Mark() string {
	hash, seen, identity := crc32.NewIEEE(), 0, ""
	p.walk(func(entry Place, info fs.FileInfo) bool {
		if seen == 0 && info.IsDir() {
			identity = p.identity(info)
		}
		fmt.Fprintf(hash, "%s\x00", entry.Path[len(p.Path):])
		if info.Mode().IsRegular() {
			checksum, _ := entry.checksum(info.Size(), markEnd)
			fmt.Fprintln(hash, info.Size(), checksum)
		} else {
			fmt.Fprintln(hash, entry.sum(info))
		}
		seen++
		return seen < markEntries
	})
	if seen == 0 {
		return ""
	}
	return fmt.Sprintf("%s%08x/%s", markPrefix, hash.Sum32(), identity)
}

// Matches reports whether p has the fingerprint, which may be of any kind.
func (p Place) Matches(ctx context.Context, fingerprint string) bool {
	switch {
	case strings.HasPrefix(fingerprint, markPrefix):
		sample, identity, _ := strings.Cut(fingerprint, "/")
		sampleNow, identityNow, _ := strings.Cut(p.Mark(), "/")
		return sample == sampleNow || identity != "" && identity == identityNow
	case strings.HasPrefix(fingerprint, Folder+":"):
		now, err := p.DeepSum(ctx)
		return err == nil && now == fingerprint
	}
	return p.Sum() == fingerprint
}
