package keeper

import (
	"errors"
	"sync"
	"syscall"
	"time"
)

// answerLimit is how long a keeper may take over a request. A start can be stuck in the kernel, on a dead mount.
const answerLimit = 30 * time.Second

var (
	errGone   = errors.New("the keeper has ended")
	errSilent = errors.New("the keeper does not answer")
)

// link is a client's connection to one keeper.
type link struct {
	*conn
	folder   Folder
	embedded bool          // the keeper is in our own process
	pid      int           // the keeper's; guarded by Client.mu
	gone     chan struct{} // closed after the last message has been handled

	mu    sync.Mutex
	seq   int
	calls map[int]chan message
}

// call sends a request and waits for its reply. forking, if not nil, is set once the request may have had its effect.
func (l *link) call(m message, forking *bool) (message, error) {
	replies := make(chan message, 2)
	l.mu.Lock()
	l.seq++
	m.Seq, l.calls[l.seq] = l.seq, replies
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.calls, m.Seq)
	}()
	defer time.AfterFunc(time.Second, l.folder.continueKeeper).Stop()
	l.send(m)
	limit := time.NewTimer(answerLimit)
	defer limit.Stop()
	for {
		select {
		case reply := <-replies:
			if reply.Op != opForking {
				return reply, nil
			}
			*forking = true
		case <-l.gone:
			if len(replies) == 0 {
				return message{}, errGone
			}
		case <-limit.C:
			return message{}, errSilent
		}
	}
}

// continueKeeper wakes a keeper that a command has stopped, as with `kill -STOP $PPID`.
func (h Folder) continueKeeper() {
	for p := range h.family().All {
		if isKeeper(p) {
			p.Signal(syscall.SIGCONT)
		}
	}
}

// deliver hands a reply to the call that waits for it.
func (l *link) deliver(m message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if replies := l.calls[m.Seq]; replies != nil {
		replies <- m
	}
}
