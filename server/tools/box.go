package tools

import (
	"context"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"termux-mcp/fileops"
	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/config"
	"termux-mcp/internal/document"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/internal/policy/guard"
	"termux-mcp/internal/termux"
	"termux-mcp/internal/termux/api"
	"termux-mcp/internal/termux/screen"
	"termux-mcp/session"
)

// Box holds all that the tools work with.
type Box struct {
	Settings config.Settings
	Host     termux.Host
	Spawner  proc.Spawner
	Zone     func() *time.Location
	Sessions *session.Manager
	Files    *fileops.Engine
	Device   *api.Client
	Screen   *screen.Client
	Guard    *guard.Guard // nil under ALLOW_DANGEROUS
	Locked   func() bool  // whether the owner has locked us; a box without it refuses every call
	Private  []string     // folders that no scoped client may reach: the state and the settings
	Budget   policy.Budget
	Audit    *audit.Log
	Warn     func(error)

	RecordsCommands bool // what commands destroy can be undone
	// EchoExpands says that the shell's echo acts on backslashes.
	EchoExpands bool

	processLimit struct {
		once    sync.Once
		applies bool
	}
	documentsOnce  sync.Once
	documentReader *document.Reader
	terminalDirs   sync.Map // from a client's name to the folder that its terminal_cd has chosen
}

// Server returns an MCP server with the tools of the toolsets that are on.
func (b *Box) Server(version string) *server.MCPServer {
	on := b.Settings.Toolsets
	var callable []server.ServerTool
	for _, t := range catalogue() {
		// People who come from terminal-mcp-server can call its tools although they are not listed.
		if on.Has(t.toolset) || t.toolset == config.Terminal && on.Has(config.Shell) && on.Has(config.Files) {
			callable = append(callable, server.ServerTool{Tool: t.definition(), Handler: b.handler(t)})
		}
	}
	// What a client is told depends on its token. A tool filter would block the hidden tools' calls too.
	hooks := &server.Hooks{}
	hooks.AddAfterListTools(func(ctx context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
		result.Tools = b.listed(clientOf(ctx))
	})
	hooks.AddAfterInitialize(func(ctx context.Context, _ any, _ *mcp.InitializeRequest, result *mcp.InitializeResult) {
		result.Instructions = b.instructions(clientOf(ctx))
	})
	hooks.AddAfterDiscover(func(ctx context.Context, _ any, _ *mcp.DiscoverRequest, result *mcp.DiscoverResult) {
		result.Instructions = b.instructions(clientOf(ctx))
	})
	s := server.NewMCPServer("termux-mcp", version, server.WithToolCapabilities(false), server.WithHooks(hooks), server.WithRecovery())
	s.AddTools(callable...)
	return s
}

// listed is the tools that a client is shown.
func (b *Box) listed(client policy.Client) []mcp.Tool {
	listed := []mcp.Tool{}
	for _, t := range catalogue() {
		if !b.Settings.Toolsets.Has(t.toolset) || !client.MayUse(t.toolset, t.readOnly()) {
			continue
		}
		if t.describe != nil {
			t.description = t.describe(b)
		}
		listed = append(listed, t.definition())
	}
	return listed
}

func (b *Box) withinWait(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, limitWait(ctx, time.Duration(b.Settings.Wait)))
}

// formatTime writes a time for a reply, in the phone's zone.
func (b *Box) formatTime(t time.Time) string { return t.In(b.Zone()).Format(time.RFC3339) }
