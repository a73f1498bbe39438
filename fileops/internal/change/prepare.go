package change

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/fileops/undo"
	"termux-mcp/internal/base/atomicfile"
)

// Write adds a step that gives the file at path this content. old is the file that is there, or nil.
func (p *Plan) Write(path disk.Place, old fs.FileInfo, content string) (*Step, error) {
	s := p.add(&Step{Step: undo.Step{Do: undo.Put, Content: true}, path: path, Old: old})
	f, err := p.create(s)
	if old != nil && folderRefuses(err) { // There is no state folder either.
		s.source, s.staged, s.text = disk.Place{}, false, section(content)
		return s, nil
	}
	if err != nil {
		return nil, err
	}
	_, err = fill(f, strings.NewReader(content))
	return s, err
}

// WriteFrom is Write for a stream of any length, whose size it returns.
func (p *Plan) WriteFrom(path disk.Place, old fs.FileInfo, r io.Reader) (*Step, int64, error) {
	s := p.add(&Step{Step: undo.Step{Do: undo.Put, Content: true}, path: path, Old: old})
	f, err := p.create(s)
	if err != nil {
		return nil, 0, err
	}
	// The folder may be moved while an upload lasts, and the temporary file with it.
	if _, local := r.(*os.File); !local {
		p.unlinkAtClose(s.source)
	}
	size, err := fill(f, r)
	return s, size, err
}

func (p *Plan) unlinkAtClose(temp disk.Place) {
	dir, err := temp.Dir().Open(os.O_RDONLY, 0)
	if err != nil {
		return
	}
	p.cleanUp = append(p.cleanUp, func() {
		_ = unix.Unlinkat(int(dir.Fd()), temp.Name(), 0)
		_ = dir.Close()
	})
}

func section(content string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))
}

// create makes the temporary file for a step: beside its path, or else in the state folder.
func (p *Plan) create(s *Step) (*os.File, error) {
	perm := fs.FileMode(0o600) // One that replaces a file is private until it gets that file's mode.
	if s.Old == nil {
		perm = 0o666
		if err := p.makeParents(s); err != nil {
			return nil, err
		}
	}
	const flag = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	s.source, s.staged = p.temp(s.path.Dir()), true
	f, err := s.source.Open(flag, perm)
	if s.Old == nil || !folderRefuses(err) {
		return f, err
	}
	s.source, s.InPlace = disk.At(p.work.Scratch()), true
	f, scratchErr := s.source.Open(flag, perm)
	if scratchErr != nil {
		return nil, err
	}
	return f, nil
}

// folderRefuses reports whether err says that a folder takes no new files. /proc says so with ENOENT.
func folderRefuses(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrNotExist)
}

// fill writes, flushes and closes f.
func fill(f *os.File, r io.Reader) (int64, error) {
	size, err := io.Copy(f, r)
	if err == nil {
		err = atomicfile.Sync(f)
	}
	closeErr := f.Close()
	if err != nil {
		return 0, err
	}
	return size, closeErr
}

// Append adds a step that adds content to the end of the file old, in place.
func (p *Plan) Append(path disk.Place, old fs.FileInfo, content string) *Step {
	s := p.add(&Step{Step: undo.Step{Do: undo.Append, Size: old.Size(), Modified: old.ModTime()}, path: path, Old: old})
	s.text = section(content)
	return s
}

// Copy adds a step that puts a copy of from, which info describes, at path.
func (p *Plan) Copy(from disk.Place, info fs.FileInfo, path disk.Place, old fs.FileInfo) (*Step, error) {
	if old != nil && info.Mode().IsRegular() && needsInPlace(path, old) {
		return p.writeCopy(from, path, old)
	}
	s := p.add(&Step{Step: undo.Step{Do: undo.Put}, path: path, Old: old, staged: true})
	if err := p.makeParents(s); err != nil {
		return nil, err
	}
	s.source = p.temp(path.Dir())
	// A flush for each file would make a large folder many times slower, and the source remains.
	copier := disk.Copier{Sync: !info.IsDir()}
	if err := copier.Copy(p.ctx, from, s.source); err != nil {
		return nil, disk.Explain(from.Path, err)
	}
	p.noteSkipped(copier.Skipped)
	var err error
	s.After, err = s.source.DeepSum(p.ctx) // An undo removes the folder, so it must notice any change inside.
	return s, err
}

// needsInPlace reports whether a rename cannot give the file old new content.
func needsInPlace(path disk.Place, old fs.FileInfo) bool {
	return old.Mode().IsRegular() && (disk.HardLinked(old) || path.Dir().MayWrite() != nil)
}

func (p *Plan) writeCopy(from, path disk.Place, old fs.FileInfo) (*Step, error) {
	f, _, err := from.OpenRegular()
	if err != nil {
		return nil, err
	}
	defer f.Close()
	s, _, err := p.WriteFrom(path, old, f)
	return s, err
}

func (p *Plan) noteSkipped(skipped []string) {
	if len(skipped) > 0 {
		p.Note(fmt.Sprintf("FIFOs, sockets and devices cannot be copied: %d left out, such as %s", len(skipped), skipped[0]))
	}
}

// Move adds a step that takes from to path. Across file systems it copies now, and removes the original last of all.
func (p *Plan) Move(from, path disk.Place, old fs.FileInfo) (*Step, error) {
	s := p.add(&Step{Step: undo.Step{Do: undo.Put}, path: path, Old: old, from: from, source: from})
	if disk.CaseOnly(from, path) {
		s.Do, s.Old = undo.Respell, nil
		return s, nil
	}
	return s, p.bring(s)
}

// bring gets a step's source to where a rename can take it to its path.
func (p *Plan) bring(s *Step) error {
	if err := p.makeParents(s); err != nil {
		return err
	}
	if disk.SameMount(s.source.Dir(), s.path.Dir()) {
		return nil
	}
	return p.copyOver(s)
}

// copyOver replaces a step's source with a flushed copy beside its path.
func (p *Plan) copyOver(s *Step) (err error) {
	original := s.source
	if !s.from.IsZero() {
		if err := s.from.Dir().MayWrite(); err != nil {
			return fault.Because(err, "it cannot be taken out of its folder: %s", fault.Cause(err))
		}
		s.aside = p.temp(s.from.Dir())
		s.stamp, err = s.from.Stamp(p.ctx)
		if err != nil {
			return err
		}
	}
	s.source, s.staged = p.temp(s.path.Dir()), true
	copier := disk.Copier{Sync: true, Owner: true}
	if err := copier.Copy(p.ctx, original, s.source); err != nil {
		return disk.Explain(original.Path, err)
	}
	if len(copier.Skipped) > 0 {
		name := s.from.Path + strings.TrimPrefix(copier.Skipped[0], original.Path)
		return fault.Because(fault.ErrNotRegular, "%s is a FIFO, a socket or a device, which cannot go to another file system", name)
	}
	return nil
}

// Remove adds a step that deletes old, which is at path.
func (p *Plan) Remove(path disk.Place, old fs.FileInfo) *Step {
	return p.add(&Step{Step: undo.Step{Do: undo.Remove}, path: path, Old: old})
}

// complete does the last of a step's preparation, which needs the lock: it settles how the step is made, and takes the
// fingerprints that an undo or a recovery goes by.
func (p *Plan) complete(s *Step) {
	if s.Do == undo.Put && s.Content {
		s.Content = s.Old != nil
		if s.Content && s.from.IsZero() && (s.staged || s.text != nil) {
			s.InPlace = s.InPlace || s.text != nil || disk.HardLinked(s.Old) || !adopt(s.source, s.Old)
		}
	}
	if s.Do == undo.Remove || p.Keeping == KeepNothing && len(p.steps) == 1 && s.from.IsZero() {
		return
	}
	if s.Old != nil {
		s.Before = s.path.Sum()
	}
	if s.Content {
		s.Size = s.Old.Size()
	}
	if s.After != "" || s.source.IsZero() || s.Do == undo.Append {
		return
	}
	if s.staged && s.from.IsZero() {
		s.After = s.source.Sum()
	}
	// What is only moved or brought back may be huge, and taking it away again loses nothing.
	if s.After == "" || s.After == disk.Folder {
		s.After = s.source.Mark()
	}
}

// adopt gives the temporary file the owner and mode of old, and reports false if the owner would be lost.
func adopt(temp disk.Place, old fs.FileInfo) bool {
	f, info, err := temp.OpenRegular()
	if err != nil {
		return true // The rename will fail, and say why.
	}
	defer f.Close()
	have, want := disk.Stat(info), disk.Stat(old)
	if have.Uid != want.Uid || have.Gid != want.Gid {
		if f.Chown(int(want.Uid), int(want.Gid)) != nil && disk.HasOwners(f) {
			return false
		}
	}
	_ = f.Chmod(old.Mode()) // Android's shared storage ignores or refuses it.
	return true
}
