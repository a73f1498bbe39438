//go:build unix

package cli

import (
	"termux-mcp/internal/owner"
	"termux-mcp/server/tools"
	"termux-mcp/session"
)

// owner wires the owner's operations. It opens and makes nothing.
func (a *app) owner(d device) *owner.Owner {
	log := a.auditLog(d)
	o := &owner.Owner{
		State: d.state, Host: a.host, Files: a.openFiles(d), Audit: log, Private: d.privatePaths(), Warn: a.warn, Peer: "phone",
		LogEnd:              func(record session.Record) { tools.LogEnd(log, record) },
		RemoveNotifications: func() { a.removeNotifications(d, "") },
	}
	if a.remote != nil {
		o.Client, o.Peer = a.remote.Client, a.remote.Peer
	}
	return o
}
