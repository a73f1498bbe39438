// Package screen reads and touches the phone's screen through the adb program.
package screen

import (
	"context"
	"time"

	"termux-mcp/internal/base/proc"
)

// Options configure a Client.
type Options struct {
	Spawner proc.Spawner
	Wait    time.Duration // the longest that one call takes
	Serial  string        // the device; empty means the only one that is connected
	// Reserve waits until there is memory for a screenshot.
	Reserve func(ctx context.Context, bytes int64) (release func(), err error)
}

// Client is safe for concurrent use.
type Client struct{ opts Options }

// New returns a Client. It starts nothing.
func New(o Options) *Client { return &Client{opts: o} }
