package server

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"termux-mcp/internal/base/rpcpipe"
	"termux-mcp/server/tools"
)

const (
	// keepUnanswered is how long a request whose reply was lost can be sent again, or cancelled:
	// some clients hang up first and send the cancellation afterwards.
	keepUnanswered = 2 * time.Minute
	maxUnanswered  = 64 // for each client
	// ackDelay is the longest that a client's TCP holds back an acknowledgement.
	ackDelay = 300 * time.Millisecond
)

// requestID names a request. Clients without an MCP session share one space of ids.
type requestID struct{ client, session, id string }

// requestKey is what must be equal in a request that is sent again.
type requestKey struct {
	requestID
	params [sha256.Size]byte
}

// A request is one tools/call, over however many connections it takes to answer it.
type request struct {
	key       requestKey
	progress  tools.Progress
	cancelled context.Context // ends when the client asks to stop the work, but not when its connection breaks
	cancel    context.CancelFunc
	unwatch   func()
	latest    *attempt // guarded by requests.mu
}

// An attempt is one arrival of a request: the first, or a repeat by a client whose connection broke.
type attempt struct {
	conn      *conn
	ctx       context.Context // ends when the connection does, or a later attempt takes over
	interrupt context.CancelFunc
	returned  chan struct{}

	// These are guarded by requests.mu.
	answered bool // its reply is being written, or has been
	missed   bool // the client must be assumed not to have that reply
}

// requests makes each request run once, however often it is sent. It remembers each until its reply is known to have arrived.
type requests struct {
	cancels rpcpipe.Cancellations[requestID]

	mu         sync.Mutex
	known      map[requestKey][]*request
	unanswered map[string][]*request // by client, oldest first
}

func keyOf(id requestID, m rpcpipe.Message) requestKey {
	hash := sha256.New()
	hash.Write([]byte(m.Params.Name + "\x00"))
	hash.Write(m.Params.Arguments)
	return requestKey{id, [sha256.Size]byte(hash.Sum(nil))}
}

// begin returns the request that has just arrived on c, new or continued. Call end when it has been answered.
func (rs *requests) begin(ctx context.Context, c *conn, key requestKey) (*request, *attempt) {
	a := &attempt{conn: c, returned: make(chan struct{})}
	a.ctx, a.interrupt = context.WithCancel(ctx)
	for deadline := time.Now().Add(ackDelay); ; time.Sleep(ackDelay / 50) {
		r, previous := rs.join(key, a, time.Now().After(deadline))
		if previous != nil {
			previous.interrupt()
			<-previous.returned
		}
		if r != nil {
			return r, a
		}
	}
}

// join attaches an attempt to an equal request whose client is still without the reply, or else to a new request.
// One lock covers both, so that of two attempts at the same instant only one runs. Until the caller has waited
// for ackDelay, a reply that is not yet acknowledged leaves the question open, and join returns nil.
func (rs *requests) join(key requestKey, a *attempt, waited bool) (_ *request, previous *attempt) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, r := range rs.known[key] {
		previous := r.latest
		switch {
		case r.cancelled.Err() != nil, previous.conn == a.conn:
			continue
		case previous.missed:
		case !previous.answered:
			// Within a session an id names one request. Without one, a script may be making equal calls at once.
			if key.session == "" && previous.ctx.Err() == nil {
				continue
			}
		case !key.missed(previous.conn.delivery()):
			continue
		case !waited:
			return nil, nil
		}
		r.latest = a
		rs.unanswered[key.client] = without(rs.unanswered[key.client], r)
		return r, previous
	}
	return rs.add(key, a), nil
}

// add starts a new request. The caller holds rs.mu.
func (rs *requests) add(key requestKey, a *attempt) *request {
	awaited, unwatch := rs.cancels.Watch(key.requestID)
	r := &request{key: key, latest: a, unwatch: unwatch}
	work := rpcpipe.Work(awaited) // A cancellation ends it before awaited, and may end r.cancelled only afterwards.
	r.cancelled, r.cancel = context.WithCancel(work)
	context.AfterFunc(awaited, func() {
		if work.Err() == nil { // the client has timed out, and output that the reply took would be lost
			a.interrupt()
		}
	})
	if rs.known == nil {
		rs.known, rs.unanswered = map[requestKey][]*request{}, map[string][]*request{}
	}
	rs.known[key] = append(rs.known[key], r)
	return r
}

func without(list []*request, r *request) []*request {
	return slices.DeleteFunc(list, func(other *request) bool { return other == r })
}

// missed reports whether the client must be assumed not to have a reply. Scripts repeat ids, and their
// connections may end in a reset, so without a session a reply counts as missed only if TCP never acknowledged it.
func (key requestKey) missed(d delivery) bool { return d == lost || d == unsure && key.session != "" }

// answered notes that the reply is about to be written, after which the client may already be sending its next request.
func (rs *requests) answered(a *attempt) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	a.answered = true
}

// end finishes an attempt, and forgets the request once its reply is known to have arrived.
func (rs *requests) end(r *request, a *attempt, written bool) {
	defer close(a.returned)
	defer a.interrupt()
	if !written {
		rs.conclude(r, a, true)
		return
	}
	r.unwatch() // a cancellation that crosses the reply must kill nothing
	a.conn.onDelivery(func(d delivery) { rs.conclude(r, a, r.key.missed(d)) })
}

// conclude forgets a request whose reply has arrived, and keeps for a while one whose reply was missed.
func (rs *requests) conclude(r *request, a *attempt, missed bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	switch {
	case r.latest != a:
	case !missed:
		rs.forget(r)
	default:
		a.missed = true
		client := r.key.client
		rs.unanswered[client] = append(rs.unanswered[client], r)
		if len(rs.unanswered[client]) > maxUnanswered {
			rs.forget(rs.unanswered[client][0])
		}
		time.AfterFunc(keepUnanswered, func() { rs.conclude(r, a, false) })
	}
}

// forget drops a request. The caller holds rs.mu.
func (rs *requests) forget(r *request) {
	r.unwatch()
	r.latest = nil
	rs.unanswered[r.key.client] = without(rs.unanswered[r.key.client], r)
	rs.known[r.key] = without(rs.known[r.key], r)
	if len(rs.known[r.key]) == 0 {
		delete(rs.known, r.key)
	}
}
