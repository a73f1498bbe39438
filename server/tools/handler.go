package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
)

// maxKeptReply is the largest reply of a read-only call that is kept for a resend. With a larger one, the call runs again.
const maxKeptReply = 256 << 10

const earlierRun = "This is the result of an equal request whose reply was lost; nothing ran again. To run it again, send it once more."

// handler answers a tool's calls over MCP.
func (b *Box) handler(t tool) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		caller, progress := callerOf(ctx), progressOf(ctx)
		ranBefore := progress.reply != nil || progress.session != ""
		answer := func(reply *mcp.CallToolResult) *mcp.CallToolResult {
			if ranBefore && caller.NoSession {
				reply = withRemark(reply, earlierRun, reply.IsError || !b.formOf(ctx, t).json)
			}
			return caller.Bulk.take(reply)
		}
		if progress.reply != nil && !b.Locked() {
			return answer(progress.reply), nil
		}
		if meta := request.Params.Meta; meta != nil && meta.ProgressToken != nil && caller.Notify != nil {
			defer reportProgress(ctx, caller, meta.ProgressToken)()
		}
		raw := caller.Arguments
		if raw == nil {
			raw = request.Params.RawArguments
		}
		reply, err := b.callTool(ctx, t, raw)
		if err != nil {
			reply = mcp.NewToolResultError("Error: " + b.explain(caller.Client, err))
		}
		switch {
		case errors.Is(err, policy.ErrLocked), errors.Is(err, policy.ErrBusy): // it has not run
		case ctx.Err() != nil && (t.readOnly() || err != nil): // it was interrupted, and can go on
		case !t.readOnly() || encodedSize(reply) <= maxKeptReply:
			progress.reply = reply
		}
		return answer(reply), nil
	}
}

// withRemark returns a copy of the reply with a remark, at the end of its text or, since JSON must stay JSON, beside it.
func withRemark(reply *mcp.CallToolResult, remark string, inText bool) *mcp.CallToolResult {
	remarked := *reply
	remarked.Content = slices.Clone(reply.Content)
	if inText {
		remarked.Content[0] = mcp.NewTextContent(joinLines(mcp.GetTextFromContent(reply.Content[0]), bracket(remark)))
	} else {
		remarked.Content = append(remarked.Content, mcp.NewTextContent(bracket(remark)))
	}
	return &remarked
}

func (b *Box) formOf(ctx context.Context, t tool) form {
	structured := cmp.Or(callerOf(ctx).Replies, b.Settings.Replies) == config.JSON
	return form{json: structured || t.toolset == config.Terminal, structured: structured}
}

// callTool runs a tool through Box.do, and renders its result.
func (b *Box) callTool(ctx context.Context, t tool, raw []byte) (reply *mcp.CallToolResult, err error) {
	if t.toolset == config.Terminal {
		ctx = b.inTerminalDir(ctx)
	}
	form := b.formOf(ctx, t)
	if caller := callerOf(ctx); form.structured {
		caller.structured = true
		ctx = WithCaller(ctx, caller)
	}
	var args arguments
	var access policy.Access
	paths := b.resolver(ctx)
	err = b.do(ctx, call{
		name: t.name, toolset: t.toolset, readOnly: t.readOnly(), size: int64(len(raw)),
		decode: func() (policy.Access, error) {
			value, err := decoder{paths.resolve}.decode(raw, t.args)
			if err != nil {
				return policy.Access{}, badArguments{withNext(fmt.Errorf("%s: %w", t.name, err), "Nothing was done.")}
			}
			args = value.Interface().(arguments)
			access = args.touches(b)
			if access.Command != "" {
				access.Dir = cmp.Or(access.Dir, b.startDir(ctx))
			}
			return access, nil
		},
		run: func(running context.Context, entry *audit.Entry) error {
			result, err := b.runWithNames(running, t, args, access, paths.otherForm)
			if err != nil {
				return err
			}
			if r, ok := result.Interface().(interface{ log(*audit.Entry) }); ok {
				r.log(entry)
			}
			reply = render(result, form)
			// The reply's memory is in use until the transport has written it, and then ends ctx.
			release, err := b.Budget.Replies.Take(ctx, encodedSize(reply))
			context.AfterFunc(ctx, release)
			if !t.readOnly() {
				return nil // a change that was made must be reported, even without memory to spare
			}
			return err
		},
	})
	return reply, err
}
