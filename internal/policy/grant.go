package policy

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// ErrRevoked ends a request whose token has stopped working since the request began.
var ErrRevoked = errors.New("the token was revoked or has expired")

const (
	// recheckEvery is the longest that a request runs on after its token has stopped working.
	recheckEvery = 500 * time.Millisecond
	// freshFor spares a quick call, which passes several checks, from reading the token's file at each.
	freshFor = time.Millisecond
)

// Grant is one request's right to go on, which lasts as long as its token works. A nil Grant never ends.
type Grant struct {
	tokenWorks func() bool
	revoked    context.Context
	revoke     context.CancelFunc
	checked    atomic.Pointer[time.Time] // when the token last worked
}

// NewGrant asks tokenWorks at intervals until release is called.
func NewGrant(tokenWorks func() bool) (g *Grant, release func()) {
	g = &Grant{tokenWorks: tokenWorks}
	g.revoked, g.revoke = context.WithCancel(context.Background())
	released := make(chan struct{})
	// Most requests are over before the first check, and then cost no goroutine.
	timer := time.AfterFunc(recheckEvery, func() {
		for g.Err() == nil {
			select {
			case <-released:
				return
			case <-time.After(recheckEvery):
			}
		}
	})
	return g, func() {
		timer.Stop()
		close(released)
	}
}

// Check asks whether the token works now. Once it has returned ErrRevoked it always does.
func (g *Grant) Check() error {
	if now := time.Now(); g.revoked.Err() == nil && g.tokenWorks() {
		g.checked.Store(&now)
		return nil
	}
	g.revoke()
	return ErrRevoked
}

// Err is like Check, but trusts a check that passed within freshFor.
func (g *Grant) Err() error {
	if g == nil {
		return nil
	}
	if checked := g.checked.Load(); checked != nil && time.Since(*checked) < freshFor && g.revoked.Err() == nil {
		return nil
	}
	return g.Check()
}

// OnRevoke is context.AfterFunc for the end of the grant.
func (g *Grant) OnRevoke(f func()) (stop func() bool) {
	if g == nil {
		return func() bool { return true }
	}
	return context.AfterFunc(g.revoked, f)
}
