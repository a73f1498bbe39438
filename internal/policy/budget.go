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

// folderShares is how many shares all tokens with folders have together. Other clients have no such cap,
// since their commands can take any amount of memory anyway.
const folderShares = 3

// Budget bounds the memory of each client's calls. A call takes from the pools in the order
// of the fields, so no two calls can wait for each other.
type Budget struct {
	Messages *Pool // requests, from their first byte to their reply
	Work     *Pool // decoding and running
	Replies  *Pool // until the client has taken them

	UnderWay *Tally
}

// NewBudget makes a budget in which a call waits for its turn at most as long as wait.
func NewBudget(wait time.Duration) Budget {
	pool := func(share, small int64) *Pool {
		return &Pool{
			share: share, small: small, wait: wait,
			folders: semaphore.NewWeighted(folderShares * share), shares: map[string]*semaphore.Weighted{},
		}
	}
	return Budget{Messages: pool(32<<20, 256<<10), Work: pool(48<<20, 2<<20), Replies: pool(32<<20, 512<<10), UnderWay: &Tally{}}
}

// Pool gives each client a share of memory, which its calls take turns to use, first come, first served.
// So a client that stalls holds up only itself.
type Pool struct {
	share, small int64
	wait         time.Duration
	folders      *semaphore.Weighted

	mu     sync.Mutex
	shares map[string]*semaphore.Weighted // by the client's name
}

// Take waits until the client of ctx has bytes free. A small need never waits, and one larger than
// the share has it alone. release is never nil, and may be called more than once.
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
		return []*semaphore.Weighted{p.shares[c.Name], p.folders}
	}
	return []*semaphore.Weighted{p.shares[c.Name]}
}
