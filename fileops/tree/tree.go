// Package tree copies, measures, fingerprints and removes a file, a symlink or a folder with all that it holds.
// It follows no symlink.
package tree

import (
	"context"
	"io/fs"
	"syscall"
	"time"

	"termux-mcp/fileops/internal/disk"
)

const (
	// Block is the unit in which disk use is counted.
	Block = disk.Block
	// Small is the size up to which a file's fingerprint covers all its bytes and ignores its time.
	Small = disk.Small
	// Folder is the shallow fingerprint of every folder.
	Folder = disk.Folder
	// OpSymlink is the Op of the PathError for a symlink that could not be made.
	OpSymlink = disk.OpSymlink
)

// Copier copies with modes, times and symlinks.
type Copier struct {
	Sync  bool // flush every file and folder
	Owner bool // keep owners too, where that is allowed
	// Skipped gathers the FIFOs, sockets and devices that were left out.
	Skipped []string
}

// Copy copies from to the new path to. An error is a *fs.PathError that names the source's entry.
func (c *Copier) Copy(ctx context.Context, from, to string) error {
	return (*disk.Copier)(c).Copy(ctx, disk.At(from), disk.At(to))
}

// Stat gives the system's record behind info.
func Stat(info fs.FileInfo) *syscall.Stat_t { return disk.Stat(info) }

// Blocks rounds size up to whole blocks.
func Blocks(size int64) int64 { return disk.Blocks(size) }

// Size estimates the disk that path takes. It stops counting once that is over limit.
func Size(ctx context.Context, path string, limit int64) (size int64, err error) {
	return disk.At(path).Size(ctx, limit)
}

// Stamp sums up names, sizes and times, to tell cheaply whether anything at path was written between two calls.
func Stamp(ctx context.Context, path string) (uint32, error) { return disk.At(path).Stamp(ctx) }

// Sum is the fingerprint of what is at path: empty for nothing, and Folder for any folder. It ignores modes.
func Sum(path string) string { return disk.At(path).Sum() }

// SumStart is the fingerprint that the file would have if it were cut to size and had that time.
// A file that is not Small is known by its two ends and its time.
func SumStart(path string, size int64, modified time.Time) string {
	return disk.At(path).SumStart(size, modified)
}

// DeepSum is Sum, but for a folder it covers the name and fingerprint of all inside.
func DeepSum(ctx context.Context, root string) (string, error) {
	return disk.At(root).Tree().DeepSum(ctx)
}

// Remove removes path and all below it, read-only folders too. It goes on past a failure and returns the first.
func Remove(path string) error { return disk.At(path).Remove() }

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
