package tools

import (
	"cmp"
	"context"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
	"termux-mcp/session"
)

// Caller is what a transport knows of one call. It travels in the call's context.
type Caller struct {
	session.Caller
	Client    policy.Client
	Peer      string
	Replies   config.Replies // overrides the setting
	PageBytes int            // lowers MCP_READ_MAX_BYTES, for a client that would cut a larger reply
	MaxWait   time.Duration  // if set, caps each wait, for a client that would give up
	// Notify sends a notification ahead of the reply.
	Notify func(ctx context.Context, n mcp.JSONRPCNotification)
	// Arguments, if set, are the tool's arguments, which the transport kept out of the message to save copies.
	Arguments []byte
	// Bulk, if set, receives the reply's large texts, and the transport must write the reply through it.
	Bulk *Bulk
	// CancelsByHangingUp says that Cancelled may be only a connection that closed, which must not stop a change to files.
	CancelsByHangingUp bool
	// Progress is shared by all attempts at one request, which the transport runs one at a time.
	Progress *Progress
	// NoSession says that what looks like a request sent again may be a script's new one, as scripts repeat their ids.
	NoSession bool

	dir        string // where this call's relative paths start
	structured bool   // the result is sent as JSON, because Replies or the setting asks for that
}

// Progress is how far a request got, so that it does nothing twice when it is sent again.
type Progress struct {
	session string              // in which it has started its command or typed its input
	reply   *mcp.CallToolResult // once it has run to its end
}

type callerKey struct{}

// WithCaller attaches the caller to a request's context.
func WithCaller(ctx context.Context, c Caller) context.Context {
	return context.WithValue(policy.WithClient(ctx, c.Client), callerKey{}, c)
}

func callerOf(ctx context.Context) Caller {
	c, _ := ctx.Value(callerKey{}).(Caller)
	return c
}

func clientOf(ctx context.Context) policy.Client { return callerOf(ctx).Client }

func progressOf(ctx context.Context) *Progress { return cmp.Or(callerOf(ctx).Progress, &Progress{}) }

// frameBytes is the part of Caller.PageBytes that is kept for a reply's first line and its remarks.
const frameBytes = 1024

// limitToPage is a limit on a reply's payload, lowered so that the whole reply fits Caller.PageBytes.
func limitToPage(ctx context.Context, limit int) int {
	room := payloadRoom(ctx)
	if callerOf(ctx).structured {
		room /= 2 // JSON writes a line break, a tab, a quote or a backslash as two bytes.
	}
	return min(limit, cmp.Or(room, limit))
}

// payloadRoom is what Caller.PageBytes leaves for a reply's payload, or 0 for no limit.
func payloadRoom(ctx context.Context) int {
	page := callerOf(ctx).PageBytes
	return page - min(frameBytes, page/4)
}

// limitWait is a wait, lowered to Caller.MaxWait.
func limitWait(ctx context.Context, wait time.Duration) time.Duration {
	return min(wait, cmp.Or(callerOf(ctx).MaxWait, wait))
}

// lifetime ends when the client cancels the call or loses its token. A dropped connection ends it too,
// unless mustFinish is set: on a flaky link, a change that stops half-way helps nobody.
func (c Caller) lifetime(ctx context.Context, mustFinish bool) (context.Context, func()) {
	if c.Cancelled == nil {
		return ctx, func() {}
	}
	cancelled := c.Cancelled
	if mustFinish {
		ctx = context.WithoutCancel(ctx)
	}
	if mustFinish && c.CancelsByHangingUp {
		cancelled = context.Background()
	}
	ctx, cancel := context.WithCancel(ctx)
	stopCancels, stopRevokes := context.AfterFunc(cancelled, cancel), c.Client.Grant.OnRevoke(cancel)
	return ctx, func() {
		stopCancels()
		stopRevokes()
		cancel()
	}
}
