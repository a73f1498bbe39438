package filesync

import (
	"context"
	"io"
	"sync"
	"time"
)

const (
	// grace is how long a push whose link broke waits for its laptop, with its change open and its half-sent file kept.
	grace = 2 * time.Minute
	// maxWaiting is how many pushes may do so. Others end with their connection.
	maxWaiting = 8
)

// Pushes lets a push outlive its connection. The zero value is ready for use.
type Pushes struct {
	mu    sync.Mutex
	byKey map[string]*push
}

type push struct {
	conn  io.Closer // the latest; guarded by Pushes.mu
	next  chan handover
	ended chan struct{}
}

type handover struct {
	conn io.ReadWriteCloser
	done chan struct{}
}

// Serve is Server.Serve for first, and then for each connection that Resume brings with the same key.
func (ps *Pushes) Serve(ctx context.Context, key string, server *Server, first io.ReadWriteCloser) error {
	p := &push{conn: first, next: make(chan handover), ended: make(chan struct{})}
	defer close(p.ended)
	resumable := ps.add(key, p)
	if resumable {
		defer ps.remove(key)
	}
	for h := (handover{first, make(chan struct{})}); ; {
		err := server.Serve(ctx, h.conn)
		close(h.done)
		if !IsBroken(err) || !resumable || server.Allowed() != nil {
			return err
		}
		select {
		case h = <-p.next:
		case <-time.After(grace):
			return err
		case <-ctx.Done():
			return err
		}
	}
}

// Resume gives the push with that key, if there is one, the connection from accept, and waits until it has done with it.
// Should the push end meanwhile, the connection is closed, and the laptop's next try starts another.
func (ps *Pushes) Resume(key string, accept func() (io.ReadWriteCloser, error)) (found bool, err error) {
	ps.mu.Lock()
	p := ps.byKey[key]
	ps.mu.Unlock()
	if p == nil {
		return false, nil
	}
	conn, err := accept()
	if err != nil {
		return true, err
	}
	defer conn.Close()
	ps.mu.Lock()
	p.conn.Close() // It may still look alive from this side.
	p.conn = conn
	ps.mu.Unlock()
	h := handover{conn, make(chan struct{})}
	select {
	case p.next <- h:
		<-h.done
	case <-p.ended:
	}
	return true, nil
}

func (ps *Pushes) add(key string, p *push) (added bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.byKey[key] != nil || len(ps.byKey) == maxWaiting {
		return false
	}
	if ps.byKey == nil {
		ps.byKey = map[string]*push{}
	}
	ps.byKey[key] = p
	return true
}

func (ps *Pushes) remove(key string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	delete(ps.byKey, key)
}
