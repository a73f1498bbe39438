package server

import (
	"crypto/rand"
	"net/http"
	"slices"
	"sync"

	"termux-mcp/internal/protocol"
)

// maxTickets bounds the unspent tickets. A bridge whose ticket was dropped is refused, and sends its call without one.
const maxTickets = 256

// tickets are those given out and not yet spent; see protocol.TicketHeader.
type tickets struct {
	mu      sync.Mutex
	unspent []string // oldest first
}

// admit spends the request's ticket, if it has one, and gives it the next. It returns false if it has refused the request.
func (t *tickets) admit(w http.ResponseWriter, r *http.Request) bool {
	given := r.Header.Get(protocol.TicketHeader)
	if given == "" {
		return true
	}
	next, ok := t.exchange(given)
	if !ok {
		writeError(w, protocol.StatusSpent, "the ticket is spent or unknown, and nothing was done")
		return false
	}
	w.Header().Set(protocol.TicketHeader, next)
	return true
}

func (t *tickets) exchange(given string) (next string, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch i := slices.Index(t.unspent, given); {
	case i >= 0:
		t.unspent = slices.Delete(t.unspent, i, i+1)
	case given != protocol.NoTicket:
		return "", false
	case len(t.unspent) == maxTickets:
		t.unspent = t.unspent[1:]
	}
	next = rand.Text()
	t.unspent = append(t.unspent, next)
	return next, true
}
