//go:build unix

// Package owner is what the phone's owner can do, as functions that return values. They act through the
// state folder and signals, never HTTP, so they work with the daemon dead or locked. The command line
// and the page are two faces of it.
package owner

import (
	"time"

	"termux-mcp/internal/instance"
	"termux-mcp/internal/policy/audit"
)

// Owner acts on one instance.
type Owner struct {
	*instance.Instance
	// Client and Peer say in the log who acted. Client is empty on the phone itself.
	Client, Peer string
}

// Close waits for what an undo or emptying the trash has left to the background.
func (o *Owner) Close() {
	o.Files().Close()
	o.AwaitScans()
}

// log records what the owner did, where it explains the agents' changes and refusals around it.
// It fills in who acted, the outcome and, if that is missing, the time.
func (o *Owner) log(entry audit.Entry, err error) {
	entry.Client, entry.Peer, entry.Outcome = o.Client, o.Peer, "ok"
	if entry.Time.IsZero() {
		entry.Time = time.Now()
	}
	if err != nil {
		entry.Outcome = "error"
	}
	o.Audit.Add(entry)
}
