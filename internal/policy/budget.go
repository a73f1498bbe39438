package policy

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// ErrBusy is the refusal of a call that did not get its memory within the wait.
var ErrBusy = errors.New("other large calls are using the memory")

// scopedShares is how many shares all scoped clients have together. Other clients have no such cap,
// since their commands can take any amount of memory anyway.
const scopedShares = 3

// Budget bounds the memory of each client's calls. A call takes from the pools in the order
// of the fields, so no two calls can wait for each other.
type Budget struct {
	Messages *Pool // requests, from their first byte to their reply
	Work     *Pool // decoding and running
	Replies  *Pool // until the client has taken them

	UnderWay *Tally // no pool: it counts the work that a restart waits for
}

// NewBudget makes a budget in which a call waits for memory at most as long as wait.
func NewBudget(wait time.Duration) Budget {
	pool := func(share, small int64) *Pool {
		return &Pool{
			share: share, small: small, wait: wait,
			scoped: semaphore.NewWeighted(scopedShares * share), shares: map[string]*semaphore.Weighted{},
		}
	}
	return Budget{Messages: pool(32<<20, 256<<10), Work: pool(48<<20, 2<<20), Replies: pool(32<<20, 512<<10), UnderWay: &Tally{}}
}

// Pool gives each client a share of memory, which its calls take turns to use, first come, first served.
// So a client that stalls holds up only itself.
type Pool struct {
	share  int64
	small  int64 // the most bytes that are taken without being counted
	wait   time.Duration
	scoped *semaphore.Weighted // shared by all scoped clients

	mu     sync.Mutex
	shares map[string]*semaphore.Weighted // by the client's name
}

// Take waits until the client of ctx has bytes free. A small amount never waits, and one larger than
// the share takes the whole share. release is never nil, and may be called more than once.
func (p *Pool) Take(ctx context.Context, bytes int64) (release func(), err error) {
	if bytes <= p.small {
		return func() {}, nil
	}
	bytes = min(bytes, p.share)
	waiting, cancel := context.WithTimeoutCause(ctx, p.wait, ErrBusy)
	defer cancel()
	var taken []*semaphore.Weighted
	giveBack := func() {
		for _, limit := range taken {
			limit.Release(bytes)
		}
	}
	client, _ := ctx.Value(clientKey{}).(Client)
	for _, limit := range p.limitsOf(client) {
		if limit.Acquire(waiting, bytes) != nil {
			giveBack()
			return func() {}, context.Cause(waiting)
		}
		taken = append(taken, limit)
	}
	return sync.OnceFunc(func() {
		// The memory is only free once it has been collected. The caller need not wait for that.
		go func() {
			runtime.GC()
			giveBack()
		}()
	}), nil
}

func (p *Pool) limitsOf(c Client) []*semaphore.Weighted {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shares[c.Name] == nil {
		p.shares[c.Name] = semaphore.NewWeighted(p.share)
	}
	if c.Scoped() {
		return []*semaphore.Weighted{p.shares[c.Name], p.scoped}
	}
	return []*semaphore.Weighted{p.shares[c.Name]}
}
