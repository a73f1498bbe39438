package disk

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
)

// Block is the unit in which disk use is counted.
const Block = 4096

// Blocks rounds size up to whole blocks.
func Blocks(size int64) int64 { return (min(size, math.MaxInt64/4) + Block - 1) / Block * Block }

// Names lists what the view shows of the folder p, in order.
func (p Path) Names() ([]string, error) {
	dir, err := p.Open(os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	var names []string
	for _, entry := range p.View.Visible(p.Abs, entries) {
		names = append(names, entry.Name())
	}
	slices.Sort(names)
	return names, err
}

// IsEmpty reports whether the folder p holds nothing.
func (p Path) IsEmpty() (bool, error) {
	dir, err := p.Open(os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return false, err
	}
	defer dir.Close()
	_, err = dir.Readdirnames(1)
	if errors.Is(err, io.EOF) {
		return true, nil
	}
	return false, err
}

// Walk visits p and all below it in a fixed order, until visit returns false. What cannot be listed counts as empty.
func (p Path) Walk(ctx context.Context, visit func(Path, fs.FileInfo) bool) error {
	p.walk(func(entry Path, info fs.FileInfo) bool { return ctx.Err() == nil && visit(entry, info) })
	return ctx.Err()
}

func (p Path) walk(visit func(Path, fs.FileInfo) bool) (more bool) {
	info, err := p.Lstat()
	if err != nil {
		return true
	}
	if !visit(p, info) {
		return false
	}
	if info.IsDir() {
		names, _ := p.Names()
		for _, name := range names {
			if !p.Join(name).walk(visit) {
				return false
			}
		}
	}
	return true
}

// Size estimates the disk that p takes. It stops counting once that is over limit.
func (p Path) Size(ctx context.Context, limit int64) (size int64, err error) {
	err = p.Walk(ctx, func(_ Path, info fs.FileInfo) bool {
		size += Blocks(info.Size())
		return size <= limit
	})
	return size, err
}

// Stamp sums up names, sizes and times, to tell cheaply whether anything at p was written between two calls.
func (p Path) Stamp(ctx context.Context) (uint32, error) {
	hash := crc32.NewIEEE()
	err := p.Walk(ctx, func(entry Path, info fs.FileInfo) bool {
		fmt.Fprintln(hash, entry.Abs, info.Size(), info.ModTime().UnixNano())
		return true
	})
	return hash.Sum32(), err
}

// Remove removes p and all below it, read-only folders too, as Go's module cache has them.
// It goes on past a failure and returns the first.
func (p Path) Remove() error {
	err := p.View.Remove(p.Abs)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	info, statErr := p.Lstat()
	if errors.Is(statErr, fs.ErrNotExist) { // Another process was removing it too.
		return nil
	}
	if statErr != nil || !info.IsDir() || !errors.Is(err, fs.ErrExist) { // ErrExist covers "not empty".
		return err
	}
	locked := info.Mode()&0o700 != 0o700
	if locked {
		_ = p.View.Chmod(p.Abs, info.Mode()|0o700)
	}
	names, err := p.Names()
	for _, name := range names {
		failed := p.Join(name).Remove()
		if err == nil {
			err = failed
		}
	}
	if err == nil {
		err = p.View.Remove(p.Abs)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil && locked {
		_ = p.View.Chmod(p.Abs, info.Mode())
	}
	return err
}
