//go:build unix

package owner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"strings"
	"syscall"
	"time"

	"termux-mcp/fileops"
	"termux-mcp/fileops/charset"
	"termux-mcp/fileops/diff"
	"termux-mcp/internal/history"
	"termux-mcp/internal/policy/audit"
)

const (
	maxDiffedBytes = 4 << 20 // of one file
	maxDiffedSteps = 200     // of one change, since each has to look through the later changes
)

// Diffs yields the steps of a change, each with its unified diff if it wrote a text file. A diff is cut after maxBytes,
// unless that is 0. The new text is the next version that the history keeps, or else the file as it is now.
func (o *Owner) Diffs(record history.Record, maxBytes int) iter.Seq2[history.Step, Diff] {
	return func(yield func(history.Step, Diff) bool) {
		tried, created := 0, map[history.Path]bool{}
		for _, step := range record.Steps {
			if step.Kind() == "created" { // A command may make and remove the same temporary file many times.
				if created[step.Path] {
					continue
				}
				created[step.Path] = true
			}
			var d Diff
			if !step.Undone && step.From == "" && (step.Do == history.Put || step.Do == history.Append) && tried < maxDiffedSteps {
				d, tried = o.diff(record, step, maxBytes), tried+1
			}
			if step.Kind() != "" && !yield(step, d) {
				return
			}
		}
	}
}

// Diff is empty where a version is binary, large, or no longer there.
type Diff struct {
	Text string
	Cut  bool
}

// Hunks is the text without the two lines that name the file.
func (d Diff) Hunks() string {
	if i := strings.Index(d.Text, "\n@@ "); i >= 0 {
		return d.Text[i+1:]
	}
	return ""
}

func (o *Owner) diff(record history.Record, step history.Step, maxBytes int) (d Diff) {
	var before []byte
	var err error
	if step.Kept != "" {
		before, err = readSmall(string(step.Kept))
	}
	if err != nil {
		return d
	}
	path, size := o.Files().History().After(record, step)
	after, err := readSmall(path)
	if size >= 0 {
		after = after[:min(size, int64(len(after)))]
	}
	if step.Do == history.Append {
		before = after[:min(step.Size, int64(len(after)))]
	}
	old, wasText := decode(before)
	updated, isText := decode(after)
	if err == nil && wasText && isText {
		d.Text, d.Cut = diff.Unified(strings.TrimPrefix(string(step.Path), "/"), old, updated, []diff.Span{{End: len(old), Size: len(updated)}}, maxBytes)
	}
	return d
}

func decode(data []byte) (text string, isText bool) {
	encoding, bom, isText := charset.Sniff(data[:min(len(data), charset.HeadSize)])
	if !isText {
		return "", false
	}
	if encoding == charset.UTF8 {
		encoding = charset.Refine(data)
	}
	return encoding.Decode(string(data[bom:])), true
}

func readSmall(path string) ([]byte, error) {
	f, err := OpenKept(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || info.Size() > maxDiffedBytes {
		return nil, errors.New("the file is too large")
	}
	return io.ReadAll(io.LimitReader(f, maxDiffedBytes))
}

// OpenKept opens a plain file of the history. An agent chose what is there, so it follows no link and waits for no pipe.
func OpenKept(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, errors.New("it is not a plain file")
	}
	return f, nil
}

// NewestChange is the id of the latest change, or empty. If it differs after a preview of going back,
// the owner has not seen all that would go.
func (o *Owner) NewestChange() string {
	for newest := range o.Files().History().Newest("") {
		return newest.ID
	}
	return ""
}

// Undo takes changes back, and logs that unless it is a dry run.
func (o *Owner) Undo(ctx context.Context, options fileops.UndoOptions) (fileops.UndoResult, error) {
	entry := audit.Entry{Time: time.Now(), Tool: "undo", Detail: options.ChangeID, Path: options.Path}
	if since := options.Since; !since.IsZero() {
		entry.Detail = "since " + cmp.Or(since.ID, since.Time.Format(time.DateTime))
	}
	result, err := o.Files().Undo(ctx, options)
	if entry.ChangeID = result.ChangeID; !options.DryRun {
		o.log(entry, err)
	}
	return result, err
}

// EmptyTrash removes what was deleted for good, and returns what the trash held.
func (o *Owner) EmptyTrash(ctx context.Context) (Trash, error) {
	entry, held := audit.Entry{Time: time.Now(), Tool: "trash", Detail: "empty"}, o.Trash(ctx)
	err := o.Files().EmptyTrash(ctx)
	o.log(entry, err)
	return held, err
}
