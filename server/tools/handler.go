package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
)

const (
	replyCopies  = 5         // that mcp-go makes while it encodes a reply
	maxKeptReply = 256 << 10 // for a resent request that changes nothing, and so can as well run again
)

// handler answers a tool's calls over MCP.
func (b *Box) handler(t tool) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		caller, progress := callerOf(ctx), progressOf(ctx)
		if progress.reply != nil && !b.Locked() {
			return progress.reply, nil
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
			reply = mcp.NewToolResultError("Error: " + b.Explain(err))
		}
		size := encodedSize(reply)
		switch {
		case errors.Is(err, policy.ErrLocked), errors.Is(err, policy.ErrBusy): // it has not run
		case ctx.Err() != nil && (t.readOnly() || err != nil): // it was interrupted, and can go on
		case !t.readOnly() || size <= maxKeptReply:
			progress.reply = reply
		}
		// The reply's memory is in use until the transport has written it, and then ends ctx.
		release, err := b.Budget.Replies.Take(ctx, replyCopies*size)
		context.AfterFunc(ctx, release)
		if err != nil && t.readOnly() {
			return mcp.NewToolResultError("Error: " + b.Explain(err)), nil
		}
		return reply, nil
	}
}

// callTool takes a tool's call along the path, and renders its result.
func (b *Box) callTool(ctx context.Context, t tool, raw []byte) (reply *mcp.CallToolResult, err error) {
	var args arguments
	err = b.do(ctx, call{
		name: t.name, toolset: t.toolset, readOnly: t.readOnly(), size: int64(len(raw)),
		decode: func() (policy.Access, error) {
			value, err := decoder{b.resolver(ctx, t.toolset)}.decode(raw, t.args)
			if err != nil {
				return policy.Access{}, badArguments{withNext(fmt.Errorf("%s: %w", t.name, err), "Nothing was done.")}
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
			structured := cmp.Or(callerOf(ctx).Replies, b.Settings.Replies) == config.JSON
			reply = render(result, form{json: structured || t.toolset == config.Terminal, structured: structured})
			return nil
		},
	})
	return reply, err
}

// encodedSize is about the size of a reply as JSON, in which one byte can take six.
func encodedSize(reply *mcp.CallToolResult) int64 {
	size := len(reply.RawStructuredContent)
	for _, content := range reply.Content {
		switch content := content.(type) {
		case mcp.ImageContent:
			size += len(content.Data)
		case mcp.TextContent:
			size += len(content.Text)
			for _, r := range content.Text {
				if r < ' ' && r != '\n' && r != '\t' || r == '<' || r == '>' || r == '&' || r == '\ufffd' {
					size += 5
				}
			}
		}
	}
	return int64(size)
}
