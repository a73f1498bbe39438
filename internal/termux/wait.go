package termux

import (
	"context"
	"time"
)

// killMargin is kept back from a call's wait, to kill and reap a program that hangs.
const killMargin = 300 * time.Millisecond

// WithinWait returns the context for the programs of a call that must be over within wait, clean-up included.
func WithinWait(ctx context.Context, wait time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, wait-min(killMargin, wait/5))
}
