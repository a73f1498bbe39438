package history

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"
	"unsafe"

	"termux-mcp/fileops/lock"
	"termux-mcp/fileops/tree"
)

type state uint8

const (
	pending state = iota + 1 // being made, and not to be seen yet
	open                     // steps may follow
	live
	undone
	dropped // by its retention, while it could still be undone
	void    // never made, or dropped when it was of no more use
)

// A row sums up a change, so that listing, sizing and trimming need not read the journals.
type row struct {
	number, first, last int64 // the times are Unix nanoseconds
	bytes               int64
	stay                time.Duration // Change.For
	Counts
	client     uint32 // a checksum of the name
	retention  Retention
	state      state
	unmeasured bool // bytes lacks some folders
	_          [5]byte
}

const rowSize = int64(unsafe.Sizeof(row{}))

func newRow(c Change, state state) row {
	r := row{number: Number(c.ID), first: c.Time.UnixNano(), last: c.Time.UnixNano(), retention: c.Retention, state: state}
	r.client, r.stay = crc32.ChecksumIEEE([]byte(c.Client)), c.For
	if r.bytes = c.Bytes; c.Trash {
		r.retention = Deleted
	}
	return r
}

// count adds a step to the row, or with a sign of -1 takes it off.
func (r *row) count(s *Store, step Step, sign int32) {
	r.add(step, sign)
	r.last, r.unmeasured = max(r.last, step.At), r.unmeasured || step.Bytes < 0
	r.bytes += int64(sign) * tree.Blocks(max(step.Bytes, 0))
	if r.retention == Command && step.Kept != "" && !strings.HasPrefix(string(step.Kept), s.Dir+"/") {
		r.retention = sharedCommand
	}
	if r.retention == Replaced && r.bytes > s.Bytes && s.Bytes > 0 { // A batch can outgrow the budget step by step.
		r.retention = Deleted
	}
}

func (r row) stored() bool   { return r.state < dropped }
func (r row) undoable() bool { return r.state == live || r.state == open && r.total() > 0 }

// The index is a file of rows that only grows, in which a later row for a number replaces the earlier. So each process
// keeps the rows in memory and reads only what others have added. The first row names the generation, which changes when
// the file is written anew.
type index struct {
	lock *lock.Set

	rows             []row // by number
	generation, read int64
	added            []row
	stale            bool // the file must be written anew
}

func (x *index) find(number int64) (int, bool) {
	return slices.BinarySearchFunc(x.rows, number, func(r row, number int64) int { return cmp.Compare(r.number, number) })
}

func (x *index) get(number int64) row {
	if i, found := x.find(number); found {
		return x.rows[i]
	}
	return row{state: void}
}

func (x *index) next() int64 {
	if len(x.rows) == 0 {
		return 1
	}
	return x.rows[len(x.rows)-1].number + 1
}

func (x *index) set(r row) {
	x.apply(r)
	x.added = append(x.added, r)
}

func (x *index) apply(r row) {
	if r.number >= x.next() {
		x.rows = append(x.rows, r)
	} else if i, found := x.find(r.number); found {
		x.rows[i] = r
	} else {
		x.rows = slices.Insert(x.rows, i, r)
	}
}

func asBytes(rows []row) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(rows))), int64(len(rows))*rowSize) //nolint:gosec // A row has no pointers.
}

// load reads what is new in f, and reports false if f is no valid index.
func (x *index) load(f *os.File) bool {
	var head [1]row
	info, err := f.Stat()
	if err == nil {
		_, err = f.ReadAt(asBytes(head[:]), 0)
	}
	if err != nil || info.Size()%rowSize != 0 || info.Size() > maxJournalBytes || head[0].number >= 0 {
		return false
	}
	if head[0].number != x.generation || info.Size() < x.read {
		x.rows, x.generation, x.read = nil, head[0].number, rowSize
	}
	news := make([]row, (info.Size()-x.read)/rowSize)
	_, err = f.ReadAt(asBytes(news), x.read)
	if x.rows == nil {
		x.rows = news[:0] // Applying never overtakes reading.
	}
	for _, r := range news {
		if err != nil || r.number <= 0 || r.state < pending || r.state > void || r.retention > sharedCommand {
			return false
		}
		x.apply(r)
	}
	x.read = info.Size()
	return true
}

// save adds the new rows to f, or writes it anew without what has gone. One that cannot be written is left empty.
func (x *index) save(f *os.File) {
	news := x.added
	if x.stale || len(news) > 0 && x.read/rowSize > 1000+3*x.stored() {
		// The last row stays so that no number is used twice, and the last dropped one so that an undo can tell of it.
		last, dropped := x.next()-1, x.lastDropped().number
		x.rows = slices.DeleteFunc(x.rows, func(r row) bool { return !r.stored() && r.number != last && r.number != dropped })
		x.generation, x.read = -1-rand.Int64N(1<<62), 0 //nolint:gosec // It is no secret.
		news = append([]row{{number: x.generation}}, x.rows...)
		_ = f.Truncate(0)
	}
	n, err := f.WriteAt(asBytes(news), x.read)
	if x.read += int64(n); err != nil {
		_ = f.Truncate(0)
	}
}

func (x *index) stored() (count int64) {
	for i := range x.rows {
		if x.rows[i].stored() {
			count++
		}
	}
	return count
}

func (x *index) lastDropped() row {
	for _, r := range slices.Backward(x.rows) {
		if r.state == dropped {
			return r
		}
	}
	return row{}
}

// update calls change with the index, under a lock that keeps other processes out.
func (s *Store) update(change func(*index)) error {
	if s.Dir == "" {
		return errors.New("there is no undo folder")
	}
	x, holder := &s.index, s.index.lock.Holder()
	defer holder.Release()
	if err := holder.Lock(context.Background(), "index"); err != nil {
		return err
	}
	f, err := lock.OpenFile(s.Dir+"/index", os.O_RDWR|os.O_CREATE)
	x.added, x.stale = nil, false
	if err != nil || !x.load(f) {
		s.rebuild(x)
	}
	change(x)
	if err == nil {
		x.save(f)
		_ = f.Close()
	}
	return nil
}

// withIndex is update, but does nothing where the store's folder has not been made yet. It reports a failure as a warning.
func (s *Store) withIndex(change func(*index)) {
	if exists(s.Dir) {
		s.Warn("the undo history cannot be read", s.update(change))
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
