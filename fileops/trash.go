package fileops

import (
	"context"
	"fmt"
	"time"

	"termux-mcp/internal/base/confine"
)

// Trashed is a change whose deleted or replaced files are in the trash.
type Trashed struct {
	Change
	Bytes   int64
	Expires time.Time
}

// Trash lists what is in the trash, on all file systems, the newest first. A deleted folder is measured when this first
// meets it. If ctx ends meanwhile, the sizes are those known by then, and come with the error.
func (e *Engine) Trash(ctx context.Context) (all []Trashed, err error) {
	entries, err := e.store.Trashed(ctx)
	for _, entry := range entries {
		if e.maySee(entry.Change) {
			all = append(all, Trashed{summary(entry.Change), entry.Bytes, entry.Time.Add(max(entry.For, e.store.For))})
		}
	}
	return all, err
}

// TrashSize is the disk that all of Trash takes.
func (e *Engine) TrashSize(ctx context.Context) (size int64, err error) {
	if e.view == nil {
		return e.store.TrashSize(ctx)
	}
	all, err := e.Trash(ctx)
	for _, trashed := range all {
		size += trashed.Bytes
	}
	return size, err
}

// EmptyTrash removes all that is in the trash for good. That is for the owner, so an engine with a view refuses.
func (e *Engine) EmptyTrash(ctx context.Context) error {
	if e.view != nil {
		return fmt.Errorf("cannot empty the trash: %w", confine.ErrOutside)
	}
	// The margin covers a clock that has been set back.
	_, err := e.store.Expire(ctx, time.Now().AddDate(100, 0, 0))
	return err
}

func daysText(d time.Duration) string {
	days := int(d / (24 * time.Hour))
	if days == 1 {
		return "a day"
	}
	return fmt.Sprint(days, " days")
}
