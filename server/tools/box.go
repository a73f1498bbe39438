package tools

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"termux-mcp/fileops"
	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/internal/policy/guard"
	"termux-mcp/internal/termux"
	"termux-mcp/internal/termux/api"
	"termux-mcp/session"
)

// Box is the engines that the tools work on.
type Box struct {
	Settings config.Settings
	Host     termux.Host
	Spawner  proc.Spawner
	Zone     func() *time.Location
	Sessions *session.Manager
	Files    *fileops.Engine
	Device   *api.Client
	Guard    *guard.Guard // nil under ALLOW_DANGEROUS
	Locked   func() bool  // whether the owner has locked us; a box without it refuses every call
	Budget   policy.Budget
	Audit    *audit.Log
	Warn     func(error)

	terminalDir atomic.Pointer[string] // set by terminal_cd
}

// Caller is what a transport knows of one call.
type Caller struct {
	session.Caller
	Client  *policy.Client // nil for the owner
	Peer    string
	Replies config.Replies // overrides the setting
	// Notify sends a notification ahead of the reply.
	Notify func(ctx context.Context, n mcp.JSONRPCNotification)
}

type callerKey struct{}

// WithCaller attaches the caller to a request's context.
func WithCaller(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

func callerOf(ctx context.Context) Caller {
	c, _ := ctx.Value(callerKey{}).(Caller)
	return c
}

func (c Caller) client() policy.Client {
	if c.Client == nil {
		return policy.Client{}
	}
	return *c.Client
}

// clientOf is who made the call.
func clientOf(ctx context.Context) policy.Client { return callerOf(ctx).client() }

// Server returns an MCP server with the tools of the toolsets that are on.
func (b *Box) Server(version string) *server.MCPServer {
	on := b.Settings.Toolsets
	var listed []mcp.Tool
	var callable []server.ServerTool
	for _, t := range catalogue() {
		// People who come from terminal-mcp-server can call its tools without paying for their listing.
		if on.Has(t.toolset) || t.toolset == config.Terminal && on.Has(config.Shell) && on.Has(config.Files) {
			definition := t.definition()
			callable = append(callable, server.ServerTool{Tool: definition, Handler: b.handler(t)})
			if on.Has(t.toolset) {
				listed = append(listed, definition)
			}
		}
	}
	// A tool filter would block the calls too.
	hooks := &server.Hooks{}
	hooks.AddAfterListTools(func(_ context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
		result.Tools = slices.Clone(listed)
	})
	s := server.NewMCPServer("termux-mcp", version, server.WithToolCapabilities(false), server.WithHooks(hooks), server.WithRecovery())
	s.AddTools(callable...)
	return s
}

func (b *Box) withinWait(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, time.Duration(b.Settings.Wait))
}

// when writes a time for a reply, in the phone's zone.
func (b *Box) when(t time.Time) string { return t.In(b.Zone()).Format(time.RFC3339) }
