package transfer

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"termux-mcp/internal/base/filesync"
)

const (
	// batchBytes is about how much is sent before the destination is asked to put it in place.
	batchBytes = 64 << 20
	// maxFruitlessTries is how many tries in a row may get no further.
	maxFruitlessTries = 5
)

// job is a sync between two ends. It knows nothing of which of them is the phone.
type job struct {
	*Transfer
	from                filesync.Source
	to                  filesync.Destination
	source, destination string // the paths of the two roots, with slashes
	remember            string // the command to add to CopyList if it makes the destination

	items   []*item // as the source listed them
	byName  map[filesync.Name]*item
	changed bool // something was put
}

// item is one entry of the source, and how far it has got.
type item struct {
	filesync.Entry
	state  state
	effect Effect
}

type state int

const (
	unseen  state = iota
	wanted        // the destination lacked it when last asked, but it may have arrived since
	done          // it is there
	skipped       // it has failed or is left out, with all that it holds
)

func (j *job) isFolder() bool { return j.items[0].Kind == filesync.Folder }

// run copies in rounds. Each asks the destination what it lacks, so a round after a cut needs no record of the last.
func (j *job) run(ctx context.Context, finish func() (changeID string, err error)) error {
	j.result.Source, j.result.Destination = j.source, j.destination
	if j.isFolder() {
		j.result.Source = strings.TrimSuffix(strings.TrimSuffix(j.source, "/."), "/") + "/."
	}
	err := j.retry(ctx, func() error {
		for {
			items, err := j.plan()
			last := len(items) == 0
			if last && j.changed { // Each file that arrives changes the date of its folder, so the folders are put again.
				items = slices.DeleteFunc(slices.Clone(j.items), func(it *item) bool { return it.Kind != filesync.Folder || it.state != done })
			}
			for len(items) > 0 && err == nil && ctx.Err() == nil {
				batch := firstBatch(items)
				items, err = items[len(batch):], j.copy(batch)
			}
			if last || err != nil || ctx.Err() != nil {
				return err
			}
		}
	})
	if err == nil {
		err = j.retry(ctx, func() (err error) {
			j.result.ChangeID, err = finish()
			return err
		})
	}
	if root := j.items[0]; err == nil && root.state == skipped {
		j.result.Source = "" // The same command would fail again.
		return errors.New(root.Problem)
	}
	return err
}

// retry calls try until it ends for another reason than a broken link, or stops getting further.
func (t *Transfer) retry(ctx context.Context, try func() error) error {
	for fruitless := 0; ; fruitless++ {
		before := t.furthest
		err := try()
		if t.furthest > before {
			fruitless = 0
		}
		switch {
		case ctx.Err() != nil:
			return errors.New("interrupted")
		case !filesync.IsBroken(err) || fruitless == maxFruitlessTries:
			return err
		case fruitless > 0:
			select {
			case <-time.After(t.Pause << (fruitless - 1)):
			case <-ctx.Done():
			}
		}
	}
}

func firstBatch(items []*item) []*item {
	var bytes int64
	for i, it := range items {
		if bytes += it.Size; bytes >= batchBytes || i+1 == filesync.Batch {
			return items[:i+1]
		}
	}
	return items
}

// copy sends a batch, and waits until it is in place.
func (j *job) copy(batch []*item) error {
	var files []filesync.Entry
	for _, it := range batch {
		if it.Kind == filesync.File {
			files = append(files, it.Entry)
		} else if err := j.to.Put(it.Entry, strings.NewReader("")); err != nil {
			return err
		}
	}
	j.changed = true
	err := j.from.Send(files, func(e filesync.Entry, content io.Reader) error {
		it := j.byName[e.Name]
		if e.Problem != "" {
			j.fail(it, e.Problem)
			return nil
		}
		it.Version = e.Version // It may have changed since it was listed.
		return j.to.Put(e, io.TeeReader(content, &j.Progress))
	})
	if err != nil {
		return err
	}
	reports, err := j.to.Flush()
	if err != nil {
		return err
	}
	again := map[filesync.Name]bool{}
	for _, report := range reports {
		again[report.Name] = again[report.Name] || report.Again
		if it := j.byName[report.Name]; it != nil && report.Problem != "" {
			j.fail(it, report.Problem)
		} else if report.Note != "" {
			j.Warn(errors.New(report.Note))
		}
	}
	for _, it := range batch {
		if !again[it.Name] {
			j.markDone(it)
		}
	}
	j.updateProgress()
	return nil
}

// markDone counts an item that is at the destination.
func (j *job) markDone(it *item) {
	switch {
	case it.state >= done:
		return
	case it.Kind == filesync.Folder:
	case it.state == unseen:
		j.result.UpToDate++
	default:
		j.result.Copied++
		j.result.Bytes += it.Size
		if it.effect == ReplacesNewer {
			j.result.Newer++
		}
	}
	it.state = done
}

// fail gives up on an item. The root's failure is the whole job's, so run reports that.
func (j *job) fail(it *item, problem string) {
	if it.state >= done {
		return
	}
	it.state, it.Problem = skipped, problem
	if it != j.items[0] {
		j.result.Failed++
		j.Warn(errors.New(string(it.Name) + ": " + problem))
	}
}

// updateProgress sets the progress to what the destination has confirmed.
func (j *job) updateProgress() {
	copied, left, ended := j.result.Bytes, int64(0), int64(0)
	for _, it := range j.items {
		if it.state == wanted {
			copied, left = copied+it.Have.Bytes, left+it.Size-it.Have.Bytes
		} else if it.state != unseen {
			ended++
		}
	}
	j.Progress.total.Store(copied + left)
	j.Progress.done.Store(copied)
	j.furthest = max(j.furthest, copied+ended)
}
