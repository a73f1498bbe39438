package history

import (
	"errors"
	"os"
	"sync"
)

// A Batch makes one change of several that are committed apart, such as the uploads of a push.
type Batch struct {
	ID string // of the change that they join; the first sets it

	mu sync.Mutex
}

// Join moves the steps of the complete change j to the batch's change, and returns the id that undoes them.
// Where that change has gone or is another client's, j becomes the batch's change. It closes j.
func (b *Batch) Join(j *Journal, steps []*Step) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer j.Close()
	into, err := j.store.Reopen(b.ID)
	if err != nil {
		b.ID = j.ID
		return j.ID
	}
	defer into.Close()
	if into.Client != j.Client || into.Op != j.Op || into.Add(steps...) != nil {
		b.ID = j.ID
		return j.ID
	}
	// The slots now belong to the other journal, so only this one's file goes.
	j.store.Warn("change "+b.ID+" could not be flushed", errors.Join(into.Sync(), os.Remove(j.file.Name()), into.Sync(j.store.Dir+"/changes")))
	j.row.state = void
	j.publish()
	j.release()
	return b.ID
}
