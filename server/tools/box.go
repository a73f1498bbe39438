package tools

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"termux-mcp/fileops"
	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/config"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/internal/policy/guard"
	"termux-mcp/internal/termux"
	"termux-mcp/internal/termux/api"
	"termux-mcp/session"
)

const progressEvery = time.Second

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
	Audit    *audit.Log
	Warn     func(error)

	terminalDir atomic.Pointer[string] // set by terminal_cd
}

// Caller is what a transport knows of one call.
type Caller struct {
	session.Caller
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

// handler is the one wrapper around all tools: it decodes, recovers, reports progress and logs.
func (b *Box) handler(t tool) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (reply *mcp.CallToolResult, _ error) {
		caller := callerOf(ctx)
		if caller.Cancelled != nil {
			var end context.CancelFunc
			ctx, end = context.WithCancel(ctx)
			defer end()
			defer context.AfterFunc(caller.Cancelled, end)()
		}
		entry := audit.Entry{Time: time.Now(), Peer: caller.Peer, Tool: t.name, Outcome: "error"}
		defer func() {
			if cause := recover(); cause != nil {
				b.Warn(fmt.Errorf("%s panicked: %v\n%s", t.name, cause, debug.Stack()))
				reply = mcp.NewToolResultError(fmt.Sprintf("Error: %s failed on a bug in termux-mcp (%v). Check what it did before you repeat it.", t.name, cause))
			}
			b.Audit.Add(entry)
		}()
		if meta := request.Params.Meta; meta != nil && meta.ProgressToken != nil && caller.Notify != nil {
			defer reportProgress(ctx, caller, meta.ProgressToken)()
		}

		base := b.Settings.Cwd
		if t.toolset == config.Terminal {
			base = b.currentDir()
		}
		args, err := decoder{func(given string) (string, error) { return b.resolve(base, given) }}.decode(request.Params.RawArguments, t.args)
		if err != nil {
			entry.Outcome = "bad arguments"
			return mcp.NewToolResultError(fmt.Sprintf("Error: %s: %v. Nothing was done.", t.name, err)), nil
		}
		describe(&entry, args)
		result, err := t.run(ctx, b, args)
		if entry.Outcome = outcomeOf(ctx, err); err != nil {
			return mcp.NewToolResultError("Error: " + b.Explain(err)), nil
		}
		if r, ok := result.Interface().(interface{ outcome() (string, string) }); ok {
			entry.Outcome, entry.Session = r.outcome()
		}
		structured := caller.Replies == config.JSON || caller.Replies == "" && b.Settings.Replies == config.JSON
		return render(result, form{json: structured || t.toolset == config.Terminal, structured: structured}), nil
	}
}

// describe copies into the log only the arguments that are named here.
func describe(entry *audit.Entry, args reflect.Value) {
	fields := map[string]*string{
		"command": &entry.Command, "cwd": &entry.Path, "path": &entry.Path, "source": &entry.Path, "destination": &entry.To,
		"session_id": &entry.Session, "change_id": &entry.Detail, "signal": &entry.Detail, "what": &entry.Detail, "action": &entry.Detail,
	}
	for _, p := range paramsOf(args.Type()) {
		if field := fields[p.name]; field != nil {
			*field = args.FieldByIndex(p.field.Index).String()
		}
	}
}

func outcomeOf(ctx context.Context, err error) string {
	_, refused := errors.AsType[*guard.Refusal](err)
	switch cancelled := callerOf(ctx).Cancelled; {
	case err == nil:
		return "ok"
	case refused:
		return "refused by the guard"
	case ctx.Err() == nil:
		return "error"
	case cancelled != nil && cancelled.Err() == nil:
		return "connection lost"
	}
	return "cancelled"
}

// reportProgress tells the client each second that the call is alive. Once stop has
// returned, nothing more is sent.
func reportProgress(ctx context.Context, caller Caller, token mcp.ProgressToken) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var sending sync.WaitGroup
	sending.Go(func() {
		ticker := time.NewTicker(progressEvery)
		defer ticker.Stop()
		for seconds := 1; ; seconds++ {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			n := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}
			n.Method = "notifications/progress"
			// The library's type for these is a map.
			n.Params.AdditionalFields = map[string]any{"progressToken": token, "progress": seconds, "message": fmt.Sprintf("running for %d s", seconds)}
			caller.Notify(ctx, n)
		}
	})
	return func() {
		cancel()
		sending.Wait()
	}
}
