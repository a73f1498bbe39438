package fileops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"termux-mcp/fileops/internal/change"
	"termux-mcp/fileops/internal/disk"
	"termux-mcp/fileops/internal/fault"
	"termux-mcp/fileops/match"
	"termux-mcp/internal/base/confine"
)

// editTries bounds the attempts at an edit while another program writes to the file.
const editTries = 4

// FileEdit is an edit to the file at Path.
type FileEdit struct {
	Path string
	Edit
}

// GroupEditResult reports edits to several files. Its Diff joins theirs, and its Path is the first file's.
type GroupEditResult struct {
	EditResult
	Files int
}

// An editedFile is one file of a group, with its edits.
type editedFile struct {
	given, diffName string
	path            disk.Path
	edits           []Edit
	indices         []int // of its edits, among all
}

// Edit applies all the edits to the text file at path, or none.
func (e *Engine) Edit(ctx context.Context, path string, edits []Edit, options EditOptions) (EditResult, error) {
	if len(edits) == 0 {
		return EditResult{}, fail("edit", path, errNoEdits)
	}
	file := &editedFile{given: path, diffName: cmp.Or(options.DiffName, filepath.Base(path)), edits: edits}
	var err error
	file.path, err = e.resolveFile(path)
	if err != nil {
		return EditResult{}, fail("edit", path, err)
	}
	return e.editFiles(ctx, []*editedFile{file}, options)
}

var errNoEdits = errors.New("the list of edits is empty")

// EditAll applies edits to any number of files as one change: all files change or none does, also across a kill.
// The diff names the files from diffDir if that holds them all, and else from the folder that does.
func (e *Engine) EditAll(ctx context.Context, edits []FileEdit, diffDir string, options EditOptions) (GroupEditResult, error) {
	files, err := e.groupEdits(edits)
	if err != nil {
		return GroupEditResult{}, err
	}
	holdsAll := func(dir string) bool {
		return !slices.ContainsFunc(files, func(file *editedFile) bool { return !confine.Within(file.given, dir) })
	}
	if diffDir == "" || !holdsAll(diffDir) {
		diffDir = filepath.Dir(files[0].given)
		for !holdsAll(diffDir) {
			diffDir = filepath.Dir(diffDir)
		}
	}
	for _, file := range files {
		file.diffName = strings.TrimPrefix(file.given[len(diffDir):], "/")
	}
	result, err := e.editFiles(ctx, files, options)
	return GroupEditResult{result, len(files)}, err
}

// groupEdits gathers the edits of each file, by whichever of its names they are given.
func (e *Engine) groupEdits(edits []FileEdit) ([]*editedFile, error) {
	if len(edits) == 0 {
		return nil, errNoEdits
	}
	var files []*editedFile
	byPath, alike := map[string]*editedFile{}, map[string][]*editedFile{}
	for i, edit := range edits {
		file := byPath[edit.Path]
		if file == nil {
			path, err := e.resolveFile(edit.Path)
			if err != nil {
				return nil, fail("edit", edit.Path, err)
			}
			key, linked := strings.ToLower(path.Abs), false
			if info, err := path.Lstat(); err == nil && disk.HardLinked(info) {
				key, linked = fmt.Sprint(disk.Stat(info).Dev, disk.Stat(info).Ino), true
			}
			same := slices.IndexFunc(alike[key], func(other *editedFile) bool { return linked || path.Is(other.path.Abs) })
			if same >= 0 {
				file = alike[key][same]
			} else {
				file = &editedFile{given: filepath.Clean(edit.Path), path: path}
				files, alike[key] = append(files, file), append(alike[key], file)
			}
			byPath[edit.Path] = file
		}
		file.edits, file.indices = append(file.edits, edit.Edit), append(file.indices, i)
		if err := checkCount(len(files), "files"); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (e *Engine) editFiles(ctx context.Context, files []*editedFile, options EditOptions) (EditResult, error) {
	for try := 1; ; try++ {
		result, failed, err := e.tryEdits(ctx, files, options)
		if try == editTries || !errors.Is(err, fault.ErrMeanwhile) {
			return result, fail("edit", failed, e.withTrashSize(ctx, err))
		}
	}
}

// tryEdits holds one file in memory at a time. With an error it names the file at fault.
func (e *Engine) tryEdits(ctx context.Context, files []*editedFile, options EditOptions) (all EditResult, failed string, err error) {
	p := e.plan(ctx, opEdit)
	defer p.Close()
	paths := make([]disk.Path, len(files))
	for i, file := range files {
		paths[i] = file.path
	}
	if err := p.LockFiles(paths...); err != nil {
		return EditResult{}, files[0].given, err
	}
	var diff strings.Builder
	limit := options.MaxDiffBytes
	for _, file := range files {
		options.DiffName, options.NoDiff = file.diffName, options.NoDiff || all.DiffCut
		if limit > 0 {
			options.MaxDiffBytes = max(limit-diff.Len(), 1)
		}
		result, err := e.prepareEdit(ctx, p, file, options)
		if err != nil {
			return EditResult{}, file.given, err
		}
		if len(files) > 1 && result.Note != "" {
			result.Note = file.diffName + ": " + result.Note
		}
		if len(p.Notes) < maxEditNotes {
			p.Note(result.Note)
		}
		diff.WriteString(result.Diff)
		all.Replacements, all.Text = all.Replacements+result.Replacements, result.Text
		all.Fuzzy, all.DiffCut = all.Fuzzy || result.Fuzzy, all.DiffCut || result.DiffCut
	}
	all.Diff = diff.String()
	all.Result, err = e.commit(p, files[0].given)
	if err != nil {
		return EditResult{}, files[max(slices.Index(paths, e.at(p.Failed)), 0)].given, err
	}
	return all, "", nil
}

// maxEditNotes bounds the remarks about the files of one group.
const maxEditNotes = 10

// prepareEdit works out a locked file's new content, and adds the step that writes it.
func (e *Engine) prepareEdit(ctx context.Context, p *change.Plan, file *editedFile, options EditOptions) (EditResult, error) {
	if _, err := file.path.Writable(); err != nil {
		return EditResult{}, err
	}
	f, info, err := file.path.OpenRegular()
	if err != nil {
		return EditResult{}, err
	}
	defer f.Close()
	result, content, changed, err := e.editText(ctx, f, info.Size(), file.edits, options)
	if missed, ok := errors.AsType[*match.Error](err); ok && missed.Index < len(file.indices) {
		missed.Index = file.indices[missed.Index]
	}
	if err != nil || !changed || options.DryRun {
		return result, err
	}
	step, err := p.Write(file.path, info, content)
	if err != nil {
		return EditResult{}, err
	}
	step.Edited = true
	return result, nil
}
