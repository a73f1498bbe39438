package fileops

import (
	"context"
	"fmt"
	"sync"
	"time"

	"termux-mcp/fileops/undo"
	"termux-mcp/internal/base/confine"
)

// Trashed is a change whose deleted or replaced files are in the trash.
type Trashed struct {
	Change
	Bytes   int64
	Expires time.Time
}

// Trash lists what is in the trash, on all file systems, the newest first. It looks at every file there, so it stops
// when ctx ends, and then returns what it has found together with the error.
func (e *Engine) Trash(ctx context.Context) ([]Trashed, error) {
	var all []Trashed
	for _, c := range e.store.Trashed() {
		if !e.maySee(c) {
			continue
		}
		size, err := e.store.TrashBytes(ctx, c)
		all = append(all, Trashed{summary(c), size, c.Time.Add(e.expiry.keep)})
		if err != nil {
			return all, err
		}
	}
	return all, nil
}

// TrashSize is the disk that all of Trash takes.
func (e *Engine) TrashSize(ctx context.Context) (size int64, err error) {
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

// expiry removes from the trash what has been there long enough, in the background. It knows when the next thing is due, so
// it never polls. A timer does not run while a phone sleeps, so each change looks at the clock too.
type expiry struct {
	store *undo.Store
	keep  time.Duration

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	due   time.Time // by the wall clock; zero before the first look
	timer *time.Timer
	busy  bool
}

func newExpiry(store *undo.Store, keep time.Duration) *expiry {
	ctx, cancel := context.WithCancel(context.Background())
	return &expiry{store: store, keep: keep, ctx: ctx, cancel: cancel}
}

// check starts a round if one is due, and returns at once.
func (x *expiry) check() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.busy && x.ctx.Err() == nil && !time.Now().Before(x.due) {
		x.busy = true
		x.running.Go(x.round)
	}
}

func (x *expiry) round() {
	now := time.Now().Round(0)
	oldest, err := x.store.Expire(x.ctx, now.Add(-x.keep))
	if x.ctx.Err() != nil {
		return
	}
	x.store.Warn("the trash could not be cleared of old files", err)
	// Whatever comes from now on, from any process, is due no sooner than this.
	due := now.Add(x.keep)
	if !oldest.IsZero() && oldest.Before(now) {
		due = oldest.Add(x.keep)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.timer != nil {
		x.timer.Stop()
	}
	x.busy, x.due = false, due
	x.timer = time.AfterFunc(time.Until(due), func() {
		x.mu.Lock()
		x.due = time.Time{} // The two clocks may differ by a little.
		x.mu.Unlock()
		x.check()
	})
}

func (x *expiry) stop() {
	x.mu.Lock()
	x.cancel()
	x.mu.Unlock()
	x.running.Wait()
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.timer != nil {
		x.timer.Stop()
	}
}

func daysText(d time.Duration) string {
	days := int(d / (24 * time.Hour))
	if days == 1 {
		return "a day"
	}
	return fmt.Sprint(days, " days")
}
