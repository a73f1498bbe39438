package rpcpipe

import (
	"context"
	"regexp"
	"sync"
)

// Cancellations connects notifications/cancelled to the requests that it names. mcp-go can do that too,
// but it ends a handler in the same way when its connection drops, which must kill nothing.
// Several requests may have one key, since scripts send the same id for every call.
type Cancellations[Key comparable] struct {
	mu      sync.Mutex
	watched map[*watch]Key
}

type watch struct{ stopWork, stopWaiting context.CancelFunc }

type workKey struct{}

// Watch returns a context that ends when the client no longer waits for the reply to key, until forget is called.
// Work tells whether the client also wants the work stopped.
func (c *Cancellations[Key]) Watch(key Key) (awaited context.Context, forget func()) {
	work, stopWork := context.WithCancel(context.Background())
	awaited, stopWaiting := context.WithCancel(context.WithValue(work, workKey{}, work))
	w := &watch{stopWork, stopWaiting}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watched == nil {
		c.watched = map[*watch]Key{}
	}
	c.watched[w] = key
	return awaited, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.watched, w)
	}
}

// Work returns, for a context from Watch, one that ends only when the client wants the work stopped.
func Work(awaited context.Context) context.Context {
	if work, ok := awaited.Value(workKey{}).(context.Context); ok {
		return work
	}
	return awaited
}

// Cancel acts on a cancellation of key. One whose reason is the client's own deadline ends only the wait:
// nobody asked for the command to be killed, and its result can still be fetched.
func (c *Cancellations[Key]) Cancel(key Key, reason string) {
	timedOut := regexp.MustCompile(`(?i)timed?[ _-]?out|deadline`).MatchString(reason)
	c.mu.Lock()
	defer c.mu.Unlock()
	for w, watched := range c.watched {
		if watched != key {
			continue
		}
		if !timedOut {
			w.stopWork()
		}
		w.stopWaiting()
		delete(c.watched, w) // opencode follows its time-out with a second cancellation
	}
}
