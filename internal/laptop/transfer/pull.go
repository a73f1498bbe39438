package transfer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Pull copies a file or folder from the phone. Run again after a failure, it goes on where it stopped.
func (t *Transfer) Pull(ctx context.Context, remote, local string) (Result, error) {
	defer func() { t.conn.Close() }()
	source, err := t.absolute(ctx, remote)
	if err != nil {
		return t.result, err
	}
	top, _, err := t.stat(ctx, source)
	if err != nil {
		return t.result, err
	}
	here, err := os.Stat(local)
	if goesInside(remote, filepath.ToSlash(local), top.isFolder, err == nil && here.IsDir()) {
		name := path.Base(source)
		if err := checkName(name); err != nil {
			return t.result, fmt.Errorf("%s: %w", source, err)
		}
		local = filepath.Join(local, name)
	} else if target, err := filepath.EvalSymlinks(local); err == nil {
		local = target // the user named this link, so it is followed
	}
	t.result.Destination = local
	if top.isFolder {
		err = t.pullFolder(ctx, source, filepath.Clean(local))
	} else {
		err = t.pullInto(ctx, filepath.Dir(local), []entry{top}, func(root *os.Root, _ entry) error {
			return t.download(ctx, source, root, filepath.Base(local))
		})
	}
	if (isBroken(err) || ctx.Err() != nil) && t.Progress.done.Load() > 0 {
		err = fmt.Errorf("%w\nThe same command goes on from here", err)
	}
	return t.result, err
}

// pullInto writes only through an os.Root, so that neither a name nor a link leads out of folder.
func (t *Transfer) pullInto(ctx context.Context, folder string, entries []entry, pull func(*os.Root, entry) error) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return t.copyAll(ctx, entries, func(e entry) error { return pull(root, e) })
}

func (t *Transfer) pullFolder(ctx context.Context, source, local string) error {
	entries, err := t.listRemote(ctx, source)
	if err != nil {
		return err
	}
	folder := local
	if _, err := os.Lstat(local); errors.Is(err, fs.ErrNotExist) {
		// A new folder gets its name only at the end. So after a failure the same command decides on
		// the same destination again, and finds what it has to go on from.
		hash := sha256.Sum256([]byte(source))
		folder += fmt.Sprintf(".partial-%x", hash[:4])
	}
	byFoldedName := map[string]string{}
	err = t.pullInto(ctx, folder, entries, func(root *os.Root, e entry) error {
		if e.isFolder {
			return root.MkdirAll(e.name, 0o777)
		}
		old, _ := root.Lstat(e.name)
		if twin, found := byFoldedName[strings.ToLower(e.name)]; found {
			if other, _ := root.Lstat(twin); os.SameFile(old, other) {
				return fmt.Errorf("it would replace %s, as this disk ignores letter case", twin)
			}
		}
		byFoldedName[strings.ToLower(e.name)] = e.name
		if old != nil && old.Mode().IsRegular() && old.Size() == e.size && old.ModTime().Equal(e.modified) {
			t.result.UpToDate++
			return nil
		}
		return t.download(ctx, path.Join(source, e.name), root, e.name)
	})
	if err != nil || folder == local {
		return err
	}
	return os.Rename(folder, local)
}

// listRemote lists all that is below a folder on the phone, each folder before what it holds.
func (t *Transfer) listRemote(ctx context.Context, source string) ([]entry, error) {
	entries := []entry{{isFolder: true}}
	for i := 0; i < len(entries); i++ {
		folder := entries[i]
		for offset := 0; folder.isFolder; {
			var page listing
			err := t.call(ctx, "list_dir", toolArgs{path.Join(source, folder.name), offset}, &page)
			if isBroken(err) || err != nil && i == 0 {
				return nil, err
			}
			if err != nil {
				t.fail(folder.name, err)
			}
			entries = append(entries, t.entriesOf(folder.name, page)...)
			if max(len(entries), page.NextOffset) > maxEntries || strings.Count(folder.name, "/") >= maxDepth {
				return nil, errTooMany
			}
			if page.NextOffset <= offset {
				break
			}
			offset = page.NextOffset
		}
	}
	return entries[1:], nil
}

func (t *Transfer) entriesOf(folder string, page listing) (entries []entry) {
	for _, found := range page.Entries {
		name := strings.TrimPrefix(found.Name, "./") // list_dir writes ./~ for a file named ~
		switch err := checkName(name); {
		case err != nil:
			t.fail(strings.TrimPrefix(folder+"/", "/")+name, err)
		case found.Type == "dir":
			entries = append(entries, entry{name: path.Join(folder, name), isFolder: true})
		case found.Type == "file":
			entries = append(entries, entry{name: path.Join(folder, name), size: found.Size, modified: found.Modified})
		default:
			t.leaveOut(path.Join(folder, name))
		}
	}
	return entries
}

// checkName accepts from the phone only one plain name: no .., no separator, and on Windows no
// drive, stream or device.
func checkName(name string) error {
	_, err := filepath.Localize(name)
	if err != nil || name == "." || strings.Contains(name, "/") {
		return errors.New("that cannot be a file's name on this computer")
	}
	return nil
}
