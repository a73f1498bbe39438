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
	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/history"
)

// Write adds a step that gives the file at path this content. old is the file that is there, or nil.
func (p *Plan) Write(path disk.Path, old fs.FileInfo, content string) (*Step, error) {
	s := p.add(&Step{Step: history.Step{Do: history.Put, Content: true}, path: path, Old: old})
	f, err := p.create(s)
	if old != nil && folderRefuses(err) { // There is no state folder either.
		s.source, s.staged, s.text = disk.Path{}, false, section(content)
		return s, nil
	}
	if err != nil {
		return nil, err
	}
	_, err = fill(f, strings.NewReader(content))
	return s, err
}

// WriteFrom is Write for a stream of any length, whose size it returns.
func (p *Plan) WriteFrom(path disk.Path, old fs.FileInfo, r io.Reader) (*Step, int64, error) {
	s := p.add(&Step{Step: history.Step{Do: history.Put, Content: true}, path: path, Old: old})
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

func (p *Plan) unlinkAtClose(temp disk.Path) {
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
		if err := p.makeDirs(s, s.path.Dir()); err != nil {
			return nil, err
		}
	}
	const flag = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	s.source, s.staged = p.temp(s.path.Dir()), true
	f, err := s.source.Open(flag, perm)
	if s.Old == nil || !folderRefuses(err) {
		p.unsynced = append(p.unsynced, s.source.Abs)
		return f, err
	}
	s.source, s.InPlace = p.scratch(), true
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

// fill writes and closes f.
func fill(f *os.File, r io.Reader) (size int64, err error) {
	err = atomicfile.Do(func() error {
		size, err = io.Copy(f, r)
		return err
	})
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	return size, err
}

// MakeDir makes a folder and its parents, and adds a step for them unless it exists.
func (p *Plan) MakeDir(dir disk.Path) error {
	s := &Step{Step: history.Step{Do: history.Mkdir}, path: dir}
	err := p.makeDirs(s, dir)
	if err == nil && s.Made != "" {
		p.add(s)
	}
	return err
}

// Append adds a step that adds content to the end of the file old, in place.
func (p *Plan) Append(path disk.Path, old fs.FileInfo, content string) *Step {
	s := p.add(&Step{Step: history.Step{Do: history.Append, Size: old.Size(), Modified: old.ModTime()}, path: path, Old: old})
	s.text = section(content)
	return s
}

// Copy adds a step that puts a copy of from, which info describes, at path.
func (p *Plan) Copy(from disk.Path, info fs.FileInfo, path disk.Path, old fs.FileInfo) (*Step, error) {
	if old != nil && info.Mode().IsRegular() && needsInPlace(path, old) {
		f, _, err := from.OpenRegular()
		if err != nil {
			return nil, err
		}
		defer f.Close()
		s, _, err := p.WriteFrom(path, old, f)
		return s, err
	}
	s := p.add(&Step{Step: history.Step{Do: history.Put}, path: path, Old: old, staged: true})
	if err := p.makeDirs(s, s.path.Dir()); err != nil {
		return nil, err
	}
	s.source = p.temp(path.Dir())
	skipped, err := p.copy(from, s.source, false)
	if err != nil {
		return nil, err
	}
	p.noteSkipped(skipped)
	s.After, err = s.source.Tree().DeepSum(p.ctx) // An undo removes the folder, so it must notice any change inside.
	return s, err
}

// needsInPlace reports whether a rename cannot give the file old new content.
func needsInPlace(path disk.Path, old fs.FileInfo) bool {
	return old.Mode().IsRegular() && (disk.HardLinked(old) || path.Dir().MayWrite() != nil)
}

func (p *Plan) noteSkipped(skipped []string) {
	if len(skipped) > 0 {
		p.Note(fmt.Sprintf("FIFOs, sockets and devices cannot be copied: %d left out, such as %s", len(skipped), skipped[0]))
	}
}

// Move adds a step that takes from to path. Across file systems it copies now, and removes the original last of all.
func (p *Plan) Move(from, path disk.Path, old fs.FileInfo) (*Step, error) {
	s := p.add(&Step{Step: history.Step{Do: history.Put}, path: path, Old: old, from: from, source: from})
	if disk.CaseOnly(from, path) {
		s.Do, s.Old = history.Respell, nil
		return s, nil
	}
	if err := p.makeDirs(s, path.Dir()); err != nil || disk.SameMount(from.Dir(), path.Dir()) {
		return s, err
	}
	return s, p.copyOver(s)
}

// copyOver replaces a step's source with a copy beside its path.
func (p *Plan) copyOver(s *Step) (err error) {
	original := s.source
	if !s.from.IsZero() {
		if err := s.from.Dir().MayWrite(); err != nil {
			return fault.Because(err, "it cannot be taken out of its folder: %s", fault.Cause(err))
		}
		s.aside = p.aside(s.from)
		if s.stamp, err = s.from.Stamp(p.ctx); err != nil {
			return err
		}
	}
	temp := p.temp(s.path.Dir())
	skipped, err := p.copy(original, temp, true)
	if len(skipped) > 0 {
		name := s.from.Abs + strings.TrimPrefix(skipped[0], original.Abs)
		return fault.Because(fault.ErrNotRegular, "%s is a FIFO, a socket or a device, which cannot go to another file system", name)
	}
	if err == nil {
		s.source, s.staged = temp, true
	}
	return err
}

// Remove adds a step that deletes old, which is at path.
func (p *Plan) Remove(path disk.Path, old fs.FileInfo) *Step {
	return p.add(&Step{Step: history.Step{Do: history.Remove}, path: path, Old: old})
}

// complete does the last of a step's preparation, which needs the lock: it settles how the step is made.
func (p *Plan) complete(s *Step) {
	if s.Old != nil {
		s.path = p.ownSpelling(s.path)
	}
	if !s.from.IsZero() && s.Do != history.Respell {
		if s.from = p.ownSpelling(s.from); !s.staged {
			s.source = s.from
		}
	}
	if s.Do == history.Put && s.Content {
		s.Content = s.Old != nil
		s.InPlace = s.Content && (s.InPlace || s.text != nil || disk.HardLinked(s.Old) || !copyOwnerAndMode(s.source, s.Old))
	}
	if s.Do == history.Put && s.staged && s.from.IsZero() {
		setTime(s.source, s.modified)
		touchIfSame(s)
	}
	if p.Keeping != KeepNothing || len(p.steps) > 1 || !s.from.IsZero() {
		s.fingerprint()
	}
}

// ownSpelling gives an entry its own spelling where its folder takes any, so that it is kept and comes back under that.
func (p *Plan) ownSpelling(path disk.Path) disk.Path {
	dir := path.Dir()
	names, known := p.names[dir.Abs]
	if !known && dir.IgnoresCase() {
		names = map[string]string{}
		listed, _ := dir.Names()
		for _, name := range listed {
			if _, twice := names[strings.ToLower(name)]; twice { // So this folder does tell them apart.
				clear(names)
				break
			}
			names[strings.ToLower(name)] = name
		}
	}
	p.names[dir.Abs] = names
	if name := names[strings.ToLower(path.Name())]; name != "" {
		return dir.Join(name)
	}
	return path
}

// touchIfSame leaves a file that has the new content already, so that no copy is kept. It only gets the new time.
func touchIfSame(s *Step) {
	if s.Old == nil || s.Edited || !s.Old.Mode().IsRegular() {
		return
	}
	info, err := s.source.Lstat()
	if err == nil && (s.Content || info.Mode() == s.Old.Mode()) && disk.SameBytes(s.source, s.path) && s.source.Remove() == nil {
		s.Step = history.Step{Do: history.Touch, Modified: s.Old.ModTime()}
		s.source, s.staged, s.modified = disk.Path{}, false, info.ModTime()
	}
}

// fingerprint takes the fingerprints that an undo or a recovery goes by.
func (s *Step) fingerprint() {
	if s.Do == history.Remove || s.Do == history.Mkdir {
		return
	}
	if s.Old != nil {
		s.Before = s.path.Sum()
	}
	if s.Content {
		s.Size = s.Old.Size()
	}
	switch {
	case s.Do == history.Cut:
		s.After = disk.OfSize(s.Size)
	case s.Do == history.Touch && !s.Old.IsDir():
		s.After = disk.OfSize(s.Old.Size())
	case s.Do == history.Append && s.text != nil:
		s.After = disk.OfSize(s.Size + s.text.Size())
	case s.Do == history.Append:
		if end, err := s.source.Lstat(); err == nil {
			s.After = disk.OfSize(s.Size + end.Size())
		}
	}
	if s.After != "" || s.source.IsZero() {
		return
	}
	if s.Content || s.staged && s.from.IsZero() {
		s.After = s.source.Sum()
	}
	// What is only moved or brought back may be huge, and taking it away again loses nothing.
	if s.After == "" || s.After == disk.Folder {
		s.After = s.source.Tree().Sample()
	}
}

// copyOwnerAndMode gives the file at source the owner and mode of old, and reports false if the owner would be lost.
func copyOwnerAndMode(source disk.Path, old fs.FileInfo) bool {
	f, info, err := source.OpenRegular()
	if err != nil {
		return true // The rename will fail, and say why.
	}
	defer f.Close()
	have, want := disk.Stat(info), disk.Stat(old)
	if have.Uid != want.Uid || have.Gid != want.Gid {
		if f.Chown(int(want.Uid), int(want.Gid)) != nil && atomicfile.HasOwners(source.Abs) {
			return false
		}
	}
	_ = f.Chmod(old.Mode()) // Android's shared storage ignores or refuses it.
	return true
}
