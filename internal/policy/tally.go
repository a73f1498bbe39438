package policy

import "sync/atomic"

// Tally counts the work that a restart should wait for: requests that are arriving, and calls that
// would be lost. A command is not among them, since it runs on.
type Tally struct{ count atomic.Int64 }

// Enter counts one piece of work until leave is called.
func (t *Tally) Enter() (leave func()) {
	t.count.Add(1)
	return func() { t.count.Add(-1) }
}

// Idle reports whether no work is under way.
func (t *Tally) Idle() bool { return t.count.Load() == 0 }
