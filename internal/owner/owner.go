//go:build unix

// Package owner is what the phone's owner can do, as functions that return values. They act through the
// state folder and signals, never HTTP, so they work with the daemon dead or locked. The command line
// and the page are two faces of it.
package owner

import (
	"time"

	"termux-mcp/fileops"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux"
	"termux-mcp/session"
)

// Owner acts on one state folder. Every field is required.
type Owner struct {
	State   state.Dir
	Host    termux.Host
	Files   *fileops.Engine
	Audit   *audit.Log
	Private []string // paths that no token with folders may reach
	Warn    func(error)

	// Client and Peer say in the log who acted. Client is empty on the phone itself.
	Client, Peer string

	// LogEnd logs the end of a command that no daemon was there to see.
	LogEnd func(session.Record)
	// RemoveNotifications takes away Android's notifications of commands that have been ended.
	RemoveNotifications func()
}

// Note logs what the owner did, where it explains the agents' changes and refusals around it.
// It fills in who acted, the outcome and, if that is missing, the time.
func (o *Owner) Note(entry audit.Entry, err error) {
	entry.Client, entry.Peer, entry.Outcome = o.Client, o.Peer, "ok"
	if entry.Time.IsZero() {
		entry.Time = time.Now()
	}
	if err != nil {
		entry.Outcome = "error"
	}
	o.Audit.Add(entry)
}
