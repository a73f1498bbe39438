package fileops

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
)

// Edit applies all the edits to the text file at path, or none.
func (e *Engine) Edit(ctx context.Context, path string, edits []Edit, options EditOptions) (EditResult, error) {
	o := e.start(ctx, opEdit)
	defer o.release()
	options.DiffName = cmp.Or(options.DiffName, filepath.Base(path))
	result, err := o.edit(e, path, edits, options)
	if result.Result, err = o.end(path, err); err != nil {
		return EditResult{}, fail("edit", path, err)
	}
	return result, nil
}

func (o *operation) edit(e *Engine, path string, edits []Edit, options EditOptions) (result EditResult, err error) {
	if len(edits) == 0 {
		return result, errors.New("the list of edits is empty")
	}
	if path, err = resolveFile(path); err != nil {
		return result, err
	}
	old, err := o.lockFile(path)
	if err != nil {
		return result, err
	}
	f, info, err := open(path)
	if err != nil {
		return result, err
	}
	defer f.Close()
	result, after, changed, err := e.editText(o.ctx, f, info.Size(), edits, options)
	if result.Note != "" {
		o.addNote(result.Note)
	}
	if err != nil || !changed || options.DryRun {
		return result, err
	}
	o.editing = true
	return result, o.put(path, old, section(after))
}
