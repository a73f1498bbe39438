package fileops

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"termux-mcp/fileops/tree"
	"termux-mcp/fileops/undo"
	"termux-mcp/internal/base/atomicfile"
)

func (o *operation) undo(c undo.Change, force bool) (action string, err error) {
	path := string(c.Path)
	if err := o.locks.Lock(o.ctx, path, string(cmp.Or(c.From, c.Path))); err != nil {
		return "", err
	}
	r, err := o.store.Hold(c.ID)
	if err != nil {
		return "", err
	}
	defer r.Close()
	if !o.store.Whole(r.Change) || r.Unsynced && tree.Sum(r.KeptPath()) != r.Before {
		return "", because(ErrNoChange, "what was kept of it is missing or damaged")
	}
	o.work.Note(r.ID)
	if r.From != "" {
		action, err = "moved back", o.undoMove(r, force)
	} else {
		action, err = o.undoAt(r, force)
	}
	if err != nil {
		return "", err
	}
	o.recordOutcome()
	prune(filepath.Dir(path), string(r.Made))
	r.Undone()
	return action, nil
}

// undoAt takes back a change that touched one path.
func (o *operation) undoAt(r *undo.Record, force bool) (action string, err error) {
	path := string(r.Path)
	now := tree.Sum(path)
	if now == tree.Folder && strings.HasPrefix(r.After, tree.Folder+":") {
		if now, err = tree.DeepSum(o.ctx, path); err != nil {
			return "", err
		}
	}
	switch {
	case now == r.After || force:
	case now == "":
		return "", because(ErrChanged, "it has changed since: it was deleted or moved")
	case r.After == "" && r.Op == opDelete:
		return "", because(ErrChanged, "it has changed since: something else has that name now")
	default:
		return "", ErrChanged
	}
	if r.Op == opAppend && tree.SumStart(path, r.Size, r.Modified) != r.Before {
		return "", errors.New("the text that it was appended to has changed, and an append keeps no copy of that")
	}
	info, err := lookAt(path)
	if err != nil {
		return "", err
	}
	inFile := info != nil && info.Mode().IsRegular() && (r.Content || r.Op == opAppend)
	if inFile {
		if info, err = o.lockFile(path); err != nil {
			return "", err
		}
	}
	// What an undo put back has no other copy any more, so undoing an undo keeps it too.
	if info != nil && (now != r.After || r.Op == opUndo) {
		if err := o.keepForced(path, inFile); err != nil {
			return "", err
		}
	}
	o.kind = "" // Putting the old state back is no change of its own.
	switch {
	case inFile && r.Op == opAppend:
		err = os.Truncate(path, r.Size)
		restoreTime(path, r.Size, r.Modified)
	case inFile:
		err = o.restoreContent(r, info)
	case r.Kept:
		err = o.restore(r.KeptPath(), path)
	case r.Op == opAppend:
		err = errors.New("it is no longer a file")
	case tree.Sum(path) == "":
		return "removed", nil
	default:
		return "removed", o.discard(path)
	}
	return "restored", err
}

// keepForced keeps what a forced undo is about to replace: a copy if the file stays, or else the thing itself.
func (o *operation) keepForced(path string, stays bool) (err error) {
	if !stays {
		err = o.keepByRemoving(path)
		o.partial = o.partial || err == nil // From here on the store has the only copy.
	} else if err = o.begin(undo.Change{Path: undo.Path(path), Kept: true, Content: true}); err == nil {
		err = o.keepCopy()
	}
	if errors.Is(err, ErrCannotKeep) {
		return fmt.Errorf("what is at %s now would be lost, as %s; move or delete it first", path, cause(err))
	}
	return err
}

func (o *operation) restoreContent(r *undo.Record, now fs.FileInfo) error {
	kept, info, err := open(r.KeptPath())
	if err != nil {
		return err
	}
	defer kept.Close()
	if err := o.put(string(r.Path), now, io.NewSectionReader(kept, 0, info.Size())); err != nil {
		return err
	}
	restoreTime(string(r.Path), info.Size(), info.ModTime())
	return nil
}

// restoreTime is only for a large file, whose time is part of the fingerprint that an earlier change expects.
// A small one keeps the time of the undo, so that make and its like see that it changed.
func restoreTime(path string, size int64, modified time.Time) {
	if size > tree.Small {
		_ = os.Chtimes(path, time.Time{}, modified)
	}
}

// restore moves from to path, in place of a file or symlink that is there.
func (o *operation) restore(from, path string) error {
	if _, err := makeDirs(filepath.Dir(path)); err != nil {
		return err
	}
	return o.carry(from, path, false, func(from string) error {
		if tree.Sum(path) == "" {
			return moveFolder(from, path)
		}
		return atomicfile.Rename(from, path)
	})
}

func (o *operation) undoMove(r *undo.Record, force bool) error {
	path, from := string(r.Path), string(r.From)
	now, atSource := tree.Sum(path), tree.Sum(from)
	switch {
	case caseOnly(from, path):
		return respell(path, from)
	case now == "" && r.Kept && (atSource == r.After || force): // An undo was cut off between its two steps.
		return o.restore(r.KeptPath(), path)
	case now == "":
		return because(fs.ErrNotExist, "it is no longer there; undo what moved or deleted it first")
	case now != r.After && !force:
		return ErrChanged
	case atSource != "" && !force:
		return because(ErrChanged, "%s has changed since: something else has that name now", from)
	case atSource != "":
		if err := o.keepForced(from, false); err != nil {
			return err
		}
	}
	err := o.restore(path, from)
	if err == nil && r.Kept {
		err = o.restore(r.KeptPath(), path)
	}
	return err
}
