package server

import (
	"context"
	"sync"
	"time"
)

// cancelGrace is how long a call whose connection has closed can still be cancelled.
// Some clients hang up first and send the cancellation afterwards.
const cancelGrace = time.Minute

// callKey names a request within an MCP session. Requests without a session share one space
// of ids, so they cannot be cancelled: it could be another client's.
type callKey struct{ session, id string }

// cancellations connects notifications/cancelled to requests. The library can do that too,
// but ends a handler in the same way when its connection drops, which must kill nothing.
type cancellations struct{ calls sync.Map }

// watch returns a context that ends only if the client cancels the request. Call done when
// the handler has returned.
func (c *cancellations) watch(key callKey) (cancelled context.Context, done func(dropped bool)) {
	cancelled, cancel := context.WithCancel(context.Background())
	c.calls.Store(key, &cancel)
	forget := func() { c.calls.CompareAndDelete(key, &cancel) }
	return cancelled, func(dropped bool) {
		if dropped {
			time.AfterFunc(cancelGrace, forget)
		} else {
			forget()
		}
	}
}

func (c *cancellations) cancel(key callKey) {
	if cancel, ok := c.calls.Load(key); ok && key.session != "" {
		(*cancel.(*context.CancelFunc))()
	}
}
