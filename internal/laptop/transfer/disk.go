package transfer

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"termux-mcp/internal/base/filesync"
)

// disk is the laptop's end of a sync. It writes only through an os.Root, so that no name or link leads out of it.
type disk struct {
	filesync.Tree
	path string // of the root
	warn func(error)

	root *os.Root
	problems
	buffer []byte
}

func newDisk(path string, warn func(error)) *disk {
	d := &disk{path: path, warn: warn, buffer: make([]byte, 256<<10)}
	d.Files = d
	return d
}

// localName refuses what this computer would not take for a plain name: on Windows, a drive, a stream or a device.
func localName(name filesync.Name) (string, error) {
	local, err := filepath.Localize(string(name))
	if err != nil {
		return "", errors.New("that cannot be a file's name on this computer")
	}
	return local, nil
}

func (d *disk) join(name filesync.Name) string {
	if name == filesync.Root {
		return d.path
	}
	return filepath.Join(d.path, string(name))
}

func (d *disk) Stat(name filesync.Name) (filesync.Entry, error) {
	stat := os.Stat
	if name != filesync.Root {
		if _, err := localName(name); err != nil {
			return filesync.Entry{}, err
		}
		stat = os.Lstat
	}
	info, err := stat(d.join(name))
	if err != nil {
		return filesync.Entry{}, err
	}
	return filesync.Describe(name, info), nil
}

func (d *disk) ReadDir(name filesync.Name) ([]filesync.Entry, error) {
	children, err := os.ReadDir(d.join(name))
	return filesync.DescribeAll(children), err
}

func (d *disk) Open(wanted filesync.Entry) (filesync.Entry, io.ReadCloser, error) {
	f, err := os.Open(d.join(wanted.Name))
	if err != nil {
		return wanted, nil, err
	}
	return filesync.Resume(f, wanted)
}

func (d *disk) Look(entries []filesync.Entry) ([]filesync.Entry, error) {
	found, err := d.Tree.Look(entries)
	for i := range found {
		if entries[i].Size >= filesync.ResumeBytes && found[i].Problem == "" {
			found[i].Have = readPartial(d.join(found[i].Name))
		}
	}
	return found, err
}

func (d *disk) Put(e filesync.Entry, content io.Reader) error {
	name, err := d.openRoot(e)
	switch {
	case err != nil:
	case e.Kind == filesync.Folder:
		err = d.root.MkdirAll(name, 0o777)
		if e.Modified != 0 { // An older daemon does not tell the root's.
			_ = d.root.Chtimes(name, time.Now(), e.Time()) // Only its owner may.
		}
	default:
		err = d.receive(name, e, content)
	}
	return d.record(e, err)
}

// problems collects the files that failed, for the Flush of a destination that stores each file at once.
type problems []filesync.Entry

func (p *problems) record(e filesync.Entry, err error) error {
	if err = e.Fail(err); e.Problem != "" {
		*p = append(*p, e)
	}
	return err
}

func (p *problems) Flush() (reports []filesync.Entry, err error) {
	reports, *p = *p, nil
	return reports, nil
}

// openRoot opens the os.Root, which for a single file is its folder, and returns the entry's name in that.
func (d *disk) openRoot(e filesync.Entry) (string, error) {
	folder := d.path
	name, err := localName(e.Name)
	if e.Name == filesync.Root && e.Kind == filesync.File {
		folder, name = filepath.Dir(d.path), filepath.Base(d.path)
	}
	if err == nil && d.root == nil {
		made := os.MkdirAll(folder, 0o777)
		d.root, err = os.OpenRoot(folder)
		err = cmp.Or(made, err)
	}
	return name, err
}

func (d *disk) Close() {
	if d.root != nil {
		d.root.Close()
	}
}
