package fileops

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"termux-mcp/fileops/tree"
	"termux-mcp/fileops/undo"
	"termux-mcp/internal/base/atomicfile"
)

// WriteOptions adjust Write.
type WriteOptions struct {
	// Append adds to the file's end, in place. Text added to a UTF-16 file is encoded to match.
	Append bool
	// Encoding is the WHATWG label of the encoding to write.
	Encoding string
}

// WriteResult reports a write.
type WriteResult struct {
	Result
	Bytes   int64
	Created bool
}

// Write gives the file at path, or the one that path links to, this content. It makes missing parents.
func (e *Engine) Write(ctx context.Context, path, content string, options WriteOptions) (WriteResult, error) {
	o := e.start(ctx, opWrite)
	defer o.release()
	result, err := o.write(e, path, content, options)
	result.Result, err = o.end(path, err)
	return result, fail("write", path, err)
}

func (o *operation) write(e *Engine, path, content string, options WriteOptions) (WriteResult, error) {
	path, err := resolveFile(path)
	if err != nil {
		return WriteResult{}, err
	}
	old, err := o.lockFile(path)
	if err != nil {
		return WriteResult{}, err
	}
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
	}
	content, note, err := e.encodeText(f, content, options)
	if err != nil {
		return WriteResult{}, err
	}
	if note != "" {
		o.addNote(note)
	}
	if options.Append && old != nil {
		return WriteResult{Bytes: int64(len(content))}, o.append(path, old, content)
	}
	return WriteResult{Bytes: int64(len(content)), Created: old == nil}, o.put(path, old, section(content))
}

func section(content string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))
}

// append keeps nothing: cutting the file to its old size takes it back.
func (o *operation) append(path string, old fs.FileInfo, content string) error {
	if o.kind != "" {
		o.kind = opAppend
		c := undo.Change{Path: undo.Path(path), Before: tree.Sum(path), Size: old.Size(), Modified: old.ModTime()}
		if err := o.goOnWithout(o.begin(c)); err != nil {
			return err
		}
	}
	err := atomicfile.Append(path, []byte(content))
	o.recordOutcome()
	return err
}

// WriteFrom is Write for a stream of any size. The file is locked and changed only once r has ended well.
func (e *Engine) WriteFrom(ctx context.Context, path string, r io.Reader) (WriteResult, error) {
	o := e.start(ctx, opWrite)
	defer o.release()
	result, err := o.writeFrom(path, &upload{ctx, r})
	result.Result, err = o.end(path, err)
	return result, fail("write", path, err)
}

func (o *operation) writeFrom(path string, r io.Reader) (WriteResult, error) {
	path, err := resolveFile(path)
	if err != nil {
		return WriteResult{}, err
	}
	old, err := writable(path) // Refuse before the stream is read, not after.
	if err != nil {
		return WriteResult{}, err
	}
	staged, err := o.createBeside(path, old)
	if old != nil && folderRefuses(err) {
		if scratch := o.work.Scratch(); scratch != "" {
			staged, err = os.OpenFile(scratch, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		}
	}
	if err != nil {
		return WriteResult{}, err
	}
	defer staged.Close()
	// The folder may be moved while the stream lasts, and the temporary file with it.
	if dir, err := os.Open(filepath.Dir(staged.Name())); err == nil {
		defer func() {
			_ = unix.Unlinkat(int(dir.Fd()), filepath.Base(staged.Name()), 0)
			_ = dir.Close()
		}()
	}
	size, err := io.CopyBuffer(struct{ io.Writer }{staged}, r, make([]byte, 256<<10))
	if err == nil {
		err = atomicfile.Sync(staged) // The long flush comes before the lock.
	}
	if err == nil {
		old, err = o.lockFile(path)
	}
	if err != nil {
		return WriteResult{}, err
	}
	return WriteResult{Bytes: size, Created: old == nil}, o.commit(path, old, staged, size)
}

// upload tells the sender's failures from the disk's.
type upload struct {
	ctx context.Context
	r   io.Reader
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.r.Read(p)
	if err == nil {
		err = u.ctx.Err()
	}
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	return n, &plainError{"the new content was cut short (" + cause(err) + "), so nothing was changed", []error{ErrUpload, err}}
}

// MakeDir makes the folder and its parents. One that exists is no error.
func (e *Engine) MakeDir(path string) error {
	dir, err := resolve(path)
	if err != nil {
		return fail("make the folder", path, err)
	}
	made, err := makeDirs(dir)
	if err != nil {
		prune(filepath.Dir(dir), made)
	}
	return fail("make the folder", path, err)
}
