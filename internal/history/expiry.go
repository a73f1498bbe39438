package history

import (
	"context"
	"fmt"
	"math"
	"os"
	"sync"
	"time"
)

// grace is how long the trash outlasts a jump of the clock. A gap of that length between two checks counts as a jump.
const grace = 24 * time.Hour

// expiry empties the trash of what has been there long enough, in the background.
type expiry struct {
	mu      sync.Mutex
	due     time.Time // by the wall clock; zero before the first round
	timer   *time.Timer
	cancel  context.CancelFunc // ends the round that is running, if any
	stopped bool
}

// CheckExpiry starts a round if one is due, and returns at once. A timer does not run while a phone sleeps, so each
// change calls this too.
func (s *Store) CheckExpiry() {
	x := &s.expiry
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.cancel != nil || x.stopped || time.Now().Before(x.due) {
		return
	}
	if !exists(s.Dir + "/changes") { // A new store has nothing that could be due.
		s.lookAgain(time.Now().Round(0).Add(min(s.For, grace/2)))
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	x.cancel = cancel
	s.background.Go(func() {
		defer cancel()
		due := s.expireRound(ctx)
		x.mu.Lock()
		defer x.mu.Unlock()
		x.cancel = nil
		s.lookAgain(due)
	})
}

func (s *Store) lookAgain(due time.Time) {
	x := &s.expiry
	if x.timer != nil {
		x.timer.Stop()
	}
	if x.due = due; !x.stopped {
		x.timer = time.AfterFunc(time.Until(due)+time.Second, s.CheckExpiry) // The two clocks may differ by a little.
	}
}

func (s *Store) expireRound(ctx context.Context) (due time.Time) {
	now := time.Now().Round(0)
	oldest, err := s.Expire(ctx, s.expiryTime(now).Add(-s.For))
	if ctx.Err() == nil {
		s.Warn("the trash could not be cleared of old files", err)
	}
	due = now.Add(min(s.For, grace/2))
	if next := oldest.Add(s.For); next.After(now) && next.Before(due) {
		return next
	}
	return due
}

// expiryTime is the time by which the trash expires. It is now, except for a day after the clock has jumped ahead or no
// process has checked for long: then it stays at the last check.
func (s *Store) expiryTime(now time.Time) time.Time {
	var trusted, seen, jump int64
	text, _ := os.ReadFile(s.Dir + "/clock")
	if _, err := fmt.Sscan(string(text), &trusted, &seen, &jump); err != nil {
		trusted = now.Unix()
		for r := range s.rows(math.MaxInt64, row.listed) {
			trusted = min(trusted, time.Unix(0, r.last).Unix())
		}
		seen = trusted
	}
	day := int64(grace / time.Second)
	if jump != 0 && now.Unix() >= jump+day {
		trusted, jump = jump, 0
	}
	if jump == 0 && now.Unix() > seen+day {
		jump = now.Unix()
	}
	if jump == 0 || now.Unix() < jump { // The second is a clock that was set right again.
		trusted, jump = now.Unix(), 0
	}
	_ = os.WriteFile(s.Dir+"/clock", fmt.Appendln(nil, trusted, now.Unix(), jump), 0o600) // Without it the trash stays longer.
	if jump == 0 {
		return now
	}
	return time.Unix(trusted, 0)
}

func (x *expiry) stop() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.stopped = true
	if x.cancel != nil {
		x.cancel()
	}
	if x.timer != nil {
		x.timer.Stop()
	}
}
