package disk

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"termux-mcp/fileops/internal/fault"
	"termux-mcp/internal/base/atomicfile"
)

// MakeDirs makes the folder p and its parents. It returns those that it made, from the top down, even with an error.
func (p Path) MakeDirs() (made []string, err error) {
	info, err := p.View.Stat(p.Abs)
	if err == nil && !info.IsDir() {
		return nil, fault.Because(syscall.ENOTDIR, "%s is a file, not a folder", p.Abs)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	first := p.View.FirstMissing(p.Abs)
	var dirs []Path
	for dir := p; first != "" && len(dir.Abs) >= len(first) && dir != dir.Dir(); dir = dir.Dir() {
		dirs = append(dirs, dir)
	}
	for _, dir := range slices.Backward(dirs) {
		switch err := atomicfile.Do(func() error { return dir.mkdir(0o777) }); {
		case err == nil:
			made = append(made, dir.Abs)
		case !errors.Is(err, fs.ErrExist): // Another program may have made it meanwhile.
			return made, fault.BadName(dir.Abs, err)
		}
	}
	return made, nil
}

// mkdir makes one folder. Android's shared storage takes any name for a folder, and then refuses every file inside
// one whose name it forbids. So such a name is tried with a file.
func (p Path) mkdir(perm fs.FileMode) error {
	if err := p.View.Mkdir(p.Abs, perm); err != nil || fault.Forbidden(p.Name()) < 0 {
		return err
	}
	trial := p.Join(".trial")
	f, err := p.View.OpenFile(trial.Abs, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		return errors.Join(f.Close(), p.View.Remove(trial.Abs))
	}
	if !errors.Is(err, syscall.EPERM) {
		return nil
	}
	_ = p.View.Rmdir(p.Abs)
	return &fs.PathError{Op: "mkdir", Path: p.Abs, Err: syscall.EPERM}
}
