package fileops

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"termux-mcp/fileops/internal/change"
	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/internal/base/remarks"
)

// WriteOptions adjust Write.
type WriteOptions struct {
	// Append adds to the file's end, in place and in the file's encoding.
	Append bool
	// Encoding is the WHATWG label of the encoding to write.
	Encoding string
}

// WriteResult reports a write.
type WriteResult struct {
	Result
	Bytes    int64
	Created  bool
	Replaced int64 // the size of the file that was replaced
}

// Write gives the file at path, or the one that path links to, this content. It makes missing parents.
func (e *Engine) Write(ctx context.Context, path, content string, options WriteOptions) (WriteResult, error) {
	result, err := e.write(ctx, path, content, options)
	return result, fail("write", path, e.withTrashSize(ctx, err))
}

func (e *Engine) write(ctx context.Context, path, content string, options WriteOptions) (WriteResult, error) {
	file, err := e.resolveFile(path)
	if err != nil {
		return WriteResult{}, err
	}
	p := e.plan(ctx, opWrite)
	defer p.Close()
	old, err := lockFile(p, file)
	if err != nil {
		return WriteResult{}, err
	}
	var current *os.File
	if old != nil {
		current, _, err = file.OpenRegular()
		if err == nil {
			defer current.Close()
		}
	}
	content, note, err := e.encodeText(current, content, options)
	if err != nil {
		return WriteResult{}, err
	}
	p.Note(note)
	if !options.Append || old == nil {
		if _, err := p.Write(file, old, content); err != nil {
			return WriteResult{}, err
		}
		return e.commitWrite(p, path, int64(len(content)))
	}
	p.SetOp(opAppend)
	p.Append(file, old, content)
	result, err := e.commit(p, path)
	if err != nil {
		return WriteResult{}, err
	}
	return WriteResult{Result: result, Bytes: int64(len(content))}, nil
}

// lockFile locks a file and looks at it, if it exists. It refuses one that cannot be written.
func lockFile(p *change.Plan, file disk.Path) (fs.FileInfo, error) {
	if err := p.LockFiles(file); err != nil {
		return nil, err
	}
	return file.Writable()
}

// commitWrite commits a plan whose one step gives a file new content of that size.
func (e *Engine) commitWrite(p *change.Plan, path string, size int64) (WriteResult, error) {
	file, old := p.Steps()[0].Target(), p.Steps()[0].Old
	stale := old != nil && e.changedUnseen(file.Abs, old)
	result, err := e.commit(p, path)
	if err != nil {
		return WriteResult{}, err
	}
	e.markWritten(file)
	if stale {
		result.addNote("the file had changed since you last read or wrote it, and this replaced those changes")
	}
	if stale && result.ChangeID != "" {
		result.addNote("undo brings them back")
	}
	written := WriteResult{Result: result, Bytes: size, Created: old == nil}
	if old != nil {
		written.Replaced = old.Size()
	}
	return written, nil
}

func (r *Result) addNote(note string) { r.Note = remarks.Join(r.Note, note) }

// WriteFrom is Write for a stream of any size. The file is locked and changed only once r has ended well.
func (e *Engine) WriteFrom(ctx context.Context, path string, r io.Reader) (WriteResult, error) {
	result, err := e.writeFrom(ctx, path, &upload{ctx, r})
	return result, fail("write", path, e.withTrashSize(ctx, err))
}

func (e *Engine) writeFrom(ctx context.Context, path string, r io.Reader) (WriteResult, error) {
	file, err := e.resolveFile(path)
	if err != nil {
		return WriteResult{}, err
	}
	old, err := file.Writable() // Refuse before the stream is read, not after.
	if err != nil {
		return WriteResult{}, err
	}
	p := e.plan(ctx, opWrite)
	defer p.Close()
	step, size, err := p.WriteFrom(file, old, r)
	if err != nil {
		return WriteResult{}, err
	}
	step.Old, err = lockFile(p, file)
	if err != nil {
		return WriteResult{}, err
	}
	return e.commitWrite(p, path, size)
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
	return n, fault.New("the new content was cut short ("+cause(err)+"), so nothing was changed", ErrUpload, err)
}

// WriteTo has io.Copy use a buffer that is large enough to keep up with a fast network.
func (u *upload) WriteTo(w io.Writer) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{u}, make([]byte, 256<<10))
}

// MakeDir makes the folder and its parents. One that exists is no error.
func (e *Engine) MakeDir(path string) error {
	dir, err := e.resolve(path)
	if err != nil {
		return fail("make the folder", path, err)
	}
	p := e.plan(context.Background(), opMkdir)
	defer p.Close()
	if err = p.MakeDir(dir); err == nil {
		_, err = p.Commit()
	}
	return fail("make the folder", path, err)
}
