package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/internal/policy/guard"
)

// A call is one use of a tool or of /files/. Every call takes the same path, in Box.do:
// admit, decode, judge, take its turn, run, with a line in the log before and after.
type call struct {
	name, toolset string
	readOnly      bool
	size          int64 // of the arguments as they were sent
	decode        func() (policy.Access, error)
	run           func(ctx context.Context, entry *audit.Entry) error
}

// badArguments is a call that could not be decoded.
type badArguments struct{ error }

// do takes a call along the path. The transport has identified the caller, and renders the result.
func (b *Box) do(ctx context.Context, c call) (err error) {
	caller := callerOf(ctx)
	entry := audit.Entry{Time: time.Now(), Client: caller.client().Name, Peer: caller.Peer, Tool: c.name}
	defer func() {
		if cause := recover(); cause != nil {
			b.Warn(fmt.Errorf("%s panicked: %v\n%s", c.name, cause, debug.Stack()))
			err = fmt.Errorf("%s failed on a bug in termux-mcp (%v). Check what it did before you repeat it", c.name, cause)
		}
		if err != nil || entry.Outcome == "" {
			entry.Outcome = outcomeOf(ctx, err)
		}
		b.Audit.Add(entry)
	}()

	rules := policy.Policy{Locked: b.Locked, Guard: b.Guard}
	if err := rules.Admit(caller.client(), c.toolset, c.readOnly); err != nil {
		return err
	}
	// Decoding copies the arguments, so large ones already need a turn for that.
	release, err := b.Budget.Work.Take(ctx, 2*c.size)
	defer release()
	if err != nil {
		return err
	}
	access, err := c.decode()
	if err != nil {
		return err
	}
	describe(&entry, access)
	if access.Memory > 2*c.size {
		release()
		releaseAll, err := b.Budget.Work.Take(ctx, access.Memory+c.size)
		defer releaseAll()
		if err != nil {
			return err
		}
	}
	if err := rules.Judge(access); err != nil {
		return err
	}
	// The owner may have locked while the call waited for its turn.
	if err := rules.Admit(caller.client(), c.toolset, c.readOnly); err != nil {
		return err
	}

	changesFiles := len(access.Writes)+len(access.Removes) > 0
	if changesFiles || access.Command != "" {
		b.Audit.Started(entry)
	}
	if access.Command != "" {
		release() // a command may wait for a day, and needs no memory for that
	}
	running, end := caller.lifetime(ctx, c.toolset != config.Shell && !c.readOnly && access.Command == "")
	defer end()
	return c.run(running, &entry)
}

// lifetime ends when the client cancels the call. A dropped connection ends it too, unless it must be
// seen through: on a flaky link, a half-made change helps nobody.
func (c Caller) lifetime(ctx context.Context, seeThrough bool) (context.Context, func()) {
	if c.Cancelled == nil {
		return ctx, func() {}
	}
	if seeThrough {
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(c.Cancelled, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// describe copies what a call touches into its line in the log.
func describe(entry *audit.Entry, a policy.Access) {
	entry.Command, entry.Path, entry.Session, entry.Detail = a.Command, a.Dir, a.Session, a.Detail
	paths := a.Paths()
	if len(a.Writes) == 1 && len(paths) > 1 {
		paths, entry.To = paths[:len(paths)-1], a.Writes[0]
	}
	if len(paths) > 0 {
		entry.Path, entry.MorePaths = paths[0], len(paths)-1
	}
}

func outcomeOf(ctx context.Context, err error) string {
	_, refused := errors.AsType[*guard.Refusal](err)
	_, undecoded := errors.AsType[badArguments](err)
	switch cancelled := callerOf(ctx).Cancelled; {
	case err == nil:
		return "ok"
	case refused:
		return "refused by the guard"
	case undecoded:
		return "bad arguments"
	case errors.Is(err, policy.ErrLocked):
		return "refused: locked"
	case errors.Is(err, policy.ErrScope):
		return "refused: out of scope"
	case errors.Is(err, policy.ErrBusy):
		return "refused: busy"
	case cancelled != nil && cancelled.Err() != nil:
		return "cancelled"
	case ctx.Err() == nil:
		return "error"
	case cancelled != nil:
		return "connection lost"
	}
	return "cancelled"
}

// handler is the path for a tool that is called over MCP.
func (b *Box) handler(t tool) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		caller := callerOf(ctx)
		if meta := request.Params.Meta; meta != nil && meta.ProgressToken != nil && caller.Notify != nil {
			defer reportProgress(ctx, caller, meta.ProgressToken)()
		}
		raw := request.Params.RawArguments
		var args arguments
		var reply *mcp.CallToolResult
		err := b.do(ctx, call{
			name: t.name, toolset: t.toolset, readOnly: t.readOnly(), size: int64(len(raw)),
			decode: func() (policy.Access, error) {
				value, err := decoder{b.resolver(ctx, t.toolset)}.decode(raw, t.args)
				if err != nil {
					return policy.Access{}, badArguments{fmt.Errorf("%s: %w. Nothing was done.", t.name, err)} //nolint:staticcheck // a model reads it
				}
				args = value.Interface().(arguments)
				return args.touches(b), nil
			},
			run: func(ctx context.Context, entry *audit.Entry) error {
				result, err := t.run(ctx, b, args)
				if err != nil {
					return err
				}
				if r, ok := result.Interface().(interface{ log(*audit.Entry) }); ok {
					r.log(entry)
				}
				structured := cmp.Or(caller.Replies, b.Settings.Replies) == config.JSON
				reply = render(result, form{json: structured || t.toolset == config.Terminal, structured: structured})
				return nil
			},
		})
		if err != nil {
			return mcp.NewToolResultError("Error: " + b.Explain(err)), nil
		}
		return reply, nil
	}
}
