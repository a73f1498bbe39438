package recorder

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Recording watches one command and all that it starts.
type Recording struct {
	*listener // nil if the command is not recorded
	scope
	change
	done  chan struct{}
	pause atomic.Int64 // how long the disks can wait for the next look, as a Duration

	mu          sync.Mutex // held while a call is handled, and for the Result
	current     *received  // that call
	marks       marks
	names       spellings
	movedOwners bool                // a file of the owner's has been moved, so a folder that the command made may hold one
	wroteLinked bool                // a file with several names has been opened for writing
	unanswered  map[uint32]madeCall // by thread: a call that we made for it, after a signal had interrupted it
	result      Result
	reported    bool
}

// whyUnrecorded has the reasons why some or all of a command's calls were not seen. From sandboxed on, recording stops for good.
var whyUnrecorded = [...]string{
	forgotten:  "the keeper was killed, and with it the list of files that could not be kept",
	unreadable: "the calls of a process that it started could not be read, so what that one changed was not kept",
	sandboxed:  "recording stopped when it entered a Landlock sandbox, whose rules the recorder cannot follow",
	mounting:   "recording stopped when it opened /dev/fuse, as the recorder and the file system would wait for each other",
}

const (
	forgotten = iota + 1
	unreadable
	sandboxed
	mounting
)

func (r *Recorder) recording(spec []byte) (*Recording, error) {
	rec := &Recording{done: make(chan struct{}), unanswered: map[uint32]madeCall{}}
	err := json.Unmarshal(spec, &rec.spec)
	rec.store = r.store(rec.spec.History)
	rec.watched = map[string]*watch{}
	rec.disks = map[uint64]*disk{0: {path: rec.spec.History.Dir}}
	return rec, err
}

// Start calls fork once, and records the process that it makes. If that cannot be, fork runs unrecorded, and the Result
// says why. fork gets the Files, so that another process can hold them before the command exists.
func (r *Recorder) Start(spec []byte, fork func(files []*os.File) error) (*Recording, error) {
	rec, refused := r.recording(spec)
	if refused == nil {
		refused = traced()
	}
	if refused == nil {
		var err error
		refused, err = listen(spec, func(l *listener) { rec.listener = l; go rec.serve() }, func() error { return fork(rec.Files()) })
		if refused == nil {
			return rec, err
		}
	}
	rec.result.Unrecorded = "it ran unrecorded: " + explain(refused).Error()
	close(rec.done)
	return rec, fork(nil)
}

func explain(err error) error {
	if errors.Is(err, unix.EBUSY) {
		return errors.New("this program runs below another recorder, and the kernel allows only one")
	}
	return err
}

// Resume goes on with the recording of a keeper that has gone, from copies of its Files.
func (r *Recorder) Resume(files []*os.File) (*Recording, error) {
	l, spec, err := takeOver(files)
	if err != nil {
		return nil, fmt.Errorf("cannot take over a recording: %w", err)
	}
	rec, err := r.recording(spec)
	if err != nil {
		l.unmap()
		return nil, err
	}
	if rec.listener = l; l.lossy != 0 {
		l.unrecorded = max(l.unrecorded, forgotten)
	}
	if id, _, _ := bytes.Cut(l.changeID[:], []byte{0}); len(id) > 0 {
		rec.reopen(string(id))
	}
	go rec.serve()
	return rec, nil
}

// Files are what Resume needs. While nobody has the first one open, every trapped call fails with ENOSYS.
// They are open at least until Result is called.
func (r *Recording) Files() []*os.File {
	if r.listener == nil {
		return nil
	}
	return []*os.File{r.file, r.memory}
}

// Done is closed when the last process of the command has gone, and its change is complete.
func (r *Recording) Done() <-chan struct{} { return r.done }

// serve answers calls until the last process has gone.
func (r *Recording) serve() {
	var handlers sync.WaitGroup
	free := make(chan *received, len(r.calls))
	handle := func(in *received) {
		r.handle(in)
		*in = received{}
		free <- in
	}
	dispatch := func(in *received) {
		switch c, known := identify(in.notification); {
		case in.thread != 0 && (!known || r.isExempt(c)):
			r.answer(in.id, proceed)
			*in = received{}
			free <- in
		case r.anyExempt(): // That process may hold a lock of the history, and need an answer before it lets go.
			handlers.Go(func() { handle(in) })
		default:
			handle(in)
		}
	}
	for i := range r.calls { // A keeper that was killed may have left calls here.
		dispatch(&r.calls[i])
	}
	for in := <-free; r.receive(in, time.Duration(r.pause.Load())); in = <-free {
		dispatch(in)
	}
	handlers.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finish()
	r.marks, r.names, r.folders = marks{}, spellings{}, nil
	if r.unmap(); r.reported {
		r.close()
	}
	close(r.done)
}

// Result returns the JSON of what the command has done so far, once that is on disk. It is nil if there is nothing to say.
func (r *Recording) Result() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.listener == nil {
		return r.result.encode()
	}
	// Only at the end are copies dropped that turn out unchanged, and the thread that forked may outlive a quick command.
	if r.mapped != nil && (r.ended() || len(r.watched) > 0) {
		limit := time.After(50 * time.Millisecond)
		if r.ended() {
			limit = nil
		}
		r.mu.Unlock()
		select {
		case <-r.done:
		case <-limit:
		}
		r.mu.Lock()
	}
	if r.reported = true; r.mapped == nil {
		r.close()
	} else {
		r.report()
	}
	if r.unrecorded < uint64(len(whyUnrecorded)) {
		r.result.Unrecorded = whyUnrecorded[r.unrecorded]
	}
	return r.result.encode()
}

const maxUnanswered = 1024

// madeCall is a removal or a rename that we have made for a caller who did not get the answer.
type madeCall struct {
	inode uint64 // as in received.acting
	path  string // where that inode was; empty if a killed keeper made the call
}

// handle looks after the disks, and answers the call if there is one.
func (r *Recording) handle(in *received) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pause.Store(int64(r.maintain()))
	c, known := identify(in.notification)
	if !known {
		return
	}
	if r.current = in; in.acting != 0 { // The last keeper was killed as it made this call.
		r.unanswered[c.thread] = madeCall{inode: in.acting}
	}
	var from string
	v := proceed
	switch {
	case c.action == filters:
		if (c.name == "seccomp" || c.args[1] == unix.SECCOMP_MODE_FILTER) && c.asksTracer() {
			v = verdict(unix.EINVAL)
		}
	case c.action == confines:
		r.unrecorded = sandboxed
	case r.unrecorded < sandboxed:
		v, from = r.judge(c)
	}
	if r.answer(c.id, v) {
		delete(r.unanswered, c.thread)
	} else if v == succeeded {
		if len(r.unanswered) > maxUnanswered {
			clear(r.unanswered)
		}
		r.unanswered[c.thread] = madeCall{in.acting, from}
	}
}

// repeats reports whether a call on e is one that we have made already. The kernel starts an interrupted call again.
func (r *Recording) repeats(c call, e *entry) bool {
	before, ok := r.unanswered[c.thread]
	if !ok || c.action != removes && c.action != renames || before.path != "" && before.path != e.path() {
		return false
	}
	r.current.acting = before.inode
	return !e.exists() || c.action == renames && c.flagBits() == unix.RENAME_EXCHANGE && e.stat.Ino+1 != before.inode
}
