package rpcpipe

import (
	"context"
	"sync"
)

// Cancellations connects notifications/cancelled to the requests that it names. mcp-go can do that too,
// but it ends a handler in the same way when its connection drops, which must kill nothing.
// Several requests may have one key, since scripts send the same id for every call.
type Cancellations[Key comparable] struct {
	mu      sync.Mutex
	watched map[*context.CancelFunc]Key
}

// Watch returns a context that ends when key is cancelled, until forget is called.
func (c *Cancellations[Key]) Watch(key Key) (cancelled context.Context, forget func()) {
	cancelled, cancel := context.WithCancel(context.Background())
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watched == nil {
		c.watched = map[*context.CancelFunc]Key{}
	}
	c.watched[&cancel] = key
	return cancelled, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.watched, &cancel)
	}
}

// Cancel ends the contexts that watch key.
func (c *Cancellations[Key]) Cancel(key Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for cancel, watched := range c.watched {
		if watched == key {
			(*cancel)()
		}
	}
}
