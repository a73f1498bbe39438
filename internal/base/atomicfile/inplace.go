package atomicfile

import (
	"io"
	"os"
)

// Overwrite gives the open file new content without replacing its inode, which is not atomic.
// The part that makes the file grow goes first, so that a full disk is met while the old bytes are still whole.
func Overwrite(f *os.File, content *io.SectionReader) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	old, size := info.Size(), content.Size()
	var end io.Writer = io.NewOffsetWriter(f, old)
	if old == 0 { // Files in /proc and /sys have no size and take only plain writes.
		end = f
	}
	if _, err := io.Copy(end, io.NewSectionReader(content, old, max(size-old, 0))); err != nil {
		_ = f.Truncate(old)
		return err
	}
	if _, err := io.Copy(f, io.NewSectionReader(content, 0, min(size, old))); err != nil {
		return err
	}
	if size < old {
		if err := f.Truncate(size); err != nil {
			return err
		}
	}
	return Sync(f)
}

// Append adds content to a file that was opened with O_APPEND, and takes a partial write back.
func Append(f *os.File, content *io.SectionReader) error {
	before, err := f.Stat()
	if err != nil {
		return err
	}
	// Up to this size it is one write, which another program's cannot land inside.
	buffer := make([]byte, min(content.Size()+1, 4<<20))
	n, err := io.CopyBuffer(struct{ io.Writer }{f}, content, buffer)
	if err == nil {
		return Sync(f)
	}
	// Where another program has appended meanwhile, a cut would take its bytes too.
	now, statErr := f.Stat()
	if statErr == nil && now.Size() == before.Size()+n {
		_ = f.Truncate(before.Size())
	}
	return err
}
