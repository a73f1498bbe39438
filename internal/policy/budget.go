package policy

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// ErrBusy is the refusal of a call that did not get its turn within the wait.
var ErrBusy = errors.New("other large calls are using the memory")

// Budget bounds the memory of all calls together. A call takes from the pools in the order
// of the fields, so no two calls can wait for each other.
type Budget struct {
	Messages *Pool // requests, from their first byte to their reply
	Work     *Pool // decoding and running
	Replies  *Pool // until the client has taken them
}

// NewBudget makes a budget in which a call waits for its turn at most as long as wait.
func NewBudget(wait time.Duration) Budget {
	pool := func(size, small int64) *Pool { return &Pool{semaphore.NewWeighted(size), size, small, wait} }
	return Budget{Messages: pool(32<<20, 256<<10), Work: pool(48<<20, 2<<20), Replies: pool(32<<20, 512<<10)}
}

// Pool is memory that calls take turns to use, first come, first served.
type Pool struct {
	free        *semaphore.Weighted
	size, small int64
	wait        time.Duration
}

// Take waits until bytes are free. A small need never waits, and one larger than the pool has it alone.
// release is never nil, and may be called more than once.
func (p *Pool) Take(ctx context.Context, bytes int64) (release func(), err error) {
	if bytes <= p.small {
		return func() {}, nil
	}
	bytes = min(bytes, p.size)
	waiting, cancel := context.WithTimeoutCause(ctx, p.wait, ErrBusy)
	defer cancel()
	if p.free.Acquire(waiting, bytes) != nil {
		return func() {}, context.Cause(waiting)
	}
	return sync.OnceFunc(func() {
		// The memory is only free once it has been collected. The caller need not wait for that.
		go func() {
			runtime.GC()
			p.free.Release(bytes)
		}()
	}), nil
}
