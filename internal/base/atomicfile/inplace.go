package atomicfile

import (
	"io"
	"os"
)

// Overwrite gives the existing file at path new content without replacing its inode, which is not atomic.
// The part that makes the file grow goes first, so that a full disk is met while the old bytes are still whole.
func Overwrite(path string, content *io.SectionReader) error {
	return inPlace(path, os.O_WRONLY, func(f *os.File, old int64) error {
		size := content.Size()
		if old == 0 { // Files in /proc and /sys have no size and take only plain writes.
			return grow(f, f, io.NewSectionReader(content, 0, size), 0)
		}
		if size > old {
			if err := grow(f, io.NewOffsetWriter(f, old), io.NewSectionReader(content, old, size-old), old); err != nil {
				return err
			}
		}
		if _, err := io.Copy(f, io.NewSectionReader(content, 0, min(size, old))); err != nil {
			return err
		}
		if size < old {
			return f.Truncate(size)
		}
		return nil
	})
}

// Append adds data to the existing file at path, and takes a partial write back.
func Append(path string, data []byte) error {
	return inPlace(path, os.O_WRONLY|os.O_APPEND, func(f *os.File, old int64) error {
		n, err := f.Write(data)
		// Where another program has appended meanwhile, a cut would take its bytes too.
		if err != nil {
			if info, statErr := f.Stat(); statErr == nil && info.Size() == old+int64(n) {
				_ = f.Truncate(old)
			}
		}
		return err
	})
}

func grow(f *os.File, to io.Writer, from io.Reader, old int64) error {
	_, err := io.Copy(to, from)
	if err != nil {
		_ = f.Truncate(old)
	}
	return err
}

func inPlace(path string, flag int, write func(f *os.File, size int64) error) error {
	f, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if err := write(f, info.Size()); err != nil {
		return err
	}
	return Sync(f)
}
