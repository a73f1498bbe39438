package tree

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"syscall"
	"time"
)

const (
	// Block is the unit in which disk use is counted.
	Block = 4096
	// Small is the size up to which a file's fingerprint covers all its bytes and ignores its time.
	Small  = 4 << 20
	sample = 64 << 10
	// Folder is the shallow fingerprint of every folder.
	Folder = "folder"
)

func names(dir string) ([]string, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

// walk visits path and all below it in a fixed order. What cannot be listed counts as empty.
func walk(ctx context.Context, path string, visit func(path string, info fs.FileInfo) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	if err := visit(path, info); err != nil || !info.IsDir() {
		return err
	}
	names, _ := names(path)
	for _, name := range names {
		if err := walk(ctx, path+"/"+name, visit); err != nil {
			return err
		}
	}
	return nil
}

// Blocks rounds size up to whole blocks.
func Blocks(size int64) int64 { return (min(size, math.MaxInt64/4) + Block - 1) / Block * Block }

// Size estimates the disk that path takes. It stops counting once that is over limit.
func Size(ctx context.Context, path string, limit int64) (size int64, err error) {
	err = walk(ctx, path, func(_ string, info fs.FileInfo) error {
		if size += Blocks(info.Size()); size > limit {
			return fs.SkipAll
		}
		return nil
	})
	if errors.Is(err, fs.SkipAll) {
		err = nil
	}
	return size, err
}

// Stamp sums up names, sizes and times, to tell cheaply whether anything at path was written between two calls.
func Stamp(ctx context.Context, path string) (uint32, error) {
	hash := crc32.NewIEEE()
	err := walk(ctx, path, func(path string, info fs.FileInfo) error {
		_, err := fmt.Fprintln(hash, path, info.Size(), info.ModTime().UnixNano())
		return err
	})
	return hash.Sum32(), err
}

// Sum is the fingerprint of what is at path: empty for nothing, and Folder for any folder. It ignores modes.
// Fingerprints are stored, so their form must not change.
func Sum(path string) string {
	info, err := os.Lstat(path)
	if err != nil {
		return ""
	}
	return sum(path, info)
}

func sum(path string, info fs.FileInfo) string {
	switch {
	case info.IsDir():
		return Folder
	case info.Mode().IsRegular():
		return SumStart(path, info.Size(), info.ModTime())
	case info.Mode()&fs.ModeSymlink != 0:
		target, _ := os.Readlink(path)
		return fmt.Sprintf("link:%08x", crc32.ChecksumIEEE([]byte(target)))
	}
	return "other"
}

// SumStart is the fingerprint that the file would have if it were cut to size and had that time.
// A file that is not Small is known by its two ends and its time.
func SumStart(path string, size int64, modified time.Time) string {
	hash := crc32.NewIEEE()
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err == nil {
		defer f.Close()
		var content io.Reader = io.NewSectionReader(f, 0, size)
		if size > Small {
			content = io.MultiReader(io.NewSectionReader(f, 0, sample), io.NewSectionReader(f, size-sample, sample))
		}
		_, err = io.CopyBuffer(hash, content, make([]byte, min(size+1, 32<<10)))
	}
	if err != nil || size > Small {
		return fmt.Sprintf("file:%d:%08x:%d", size, hash.Sum32(), modified.UnixNano())
	}
	return fmt.Sprintf("file:%d:%08x", size, hash.Sum32())
}

// DeepSum is Sum, but for a folder it covers the name and fingerprint of all inside.
func DeepSum(ctx context.Context, root string) (string, error) {
	if shallow := Sum(root); shallow != Folder {
		return shallow, nil
	}
	hash := crc32.NewIEEE()
	err := walk(ctx, root, func(path string, info fs.FileInfo) error {
		_, err := fmt.Fprintf(hash, "%s\x00%s\x00", path[len(root):], sum(path, info))
		return err
	})
	return fmt.Sprintf("%s:%08x", Folder, hash.Sum32()), err
}

// Remove removes path and all below it, read-only folders too, as Go's module cache has them.
// It goes on past a failure and returns the first.
func Remove(path string) error {
	err := os.Remove(path)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	info, statErr := os.Lstat(path)
	if statErr != nil || !info.IsDir() || !errors.Is(err, fs.ErrExist) { // ErrExist covers "not empty".
		return err
	}
	locked := info.Mode()&0o700 != 0o700
	if locked {
		_ = os.Chmod(path, info.Mode()|0o700)
	}
	names, err := names(path)
	for _, name := range names {
		if failed := Remove(path + "/" + name); err == nil {
			err = failed
		}
	}
	if err == nil {
		err = os.Remove(path)
	}
	if err != nil && locked {
		_ = os.Chmod(path, info.Mode())
	}
	return err
}

// TypeName is what listings and searches call an entry: file, dir, symlink or other.
func TypeName(mode fs.FileMode) string {
	switch {
	case mode.IsRegular():
		return "file"
	case mode.IsDir():
		return "dir"
	case mode&fs.ModeSymlink != 0:
		return "symlink"
	}
	return "other"
}
