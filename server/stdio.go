package server

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"termux-mcp/internal/base/rpcpipe"
	"termux-mcp/server/tools"
)

// Stdio serves the tools to one client over a pair of streams.
type Stdio struct {
	Tools   *tools.Box
	Version string

	answering sync.RWMutex // read-held by each call
	memory    trimmer
}

// Serve returns at the end of in, once the replies that are due have been written.
func (s *Stdio) Serve(in io.Reader, out io.Writer) error {
	library, client := s.Tools.Server(s.Version), &watchedWriter{out: out}
	pipe := rpcpipe.Pipe{Limit: int(s.Tools.Settings.MaxRequest), Reserve: s.Tools.Budget.Messages.Take}
	pipe.Handle = func(awaited context.Context, m rpcpipe.Message, send func([]byte)) {
		s.answering.RLock()
		defer s.answering.RUnlock()
		defer s.memory.schedule()
		encode := func(message mcp.JSONRPCMessage) []byte {
			line, err := json.Marshal(message)
			if err != nil {
				return rpcpipe.Error(m.ID, mcp.INTERNAL_ERROR, err.Error())
			}
			return line
		}
		caller := tools.Caller{Peer: "stdio", Arguments: m.Params.Arguments, Bulk: &tools.Bulk{}}
		caller.Notify = func(_ context.Context, n mcp.JSONRPCNotification) { send(encode(n)) }
		caller.Cancelled = rpcpipe.Work(awaited)
		ctx, answered := context.WithCancel(awaited)
		defer answered()
		caller.Delivered = func() bool {
			<-ctx.Done()
			return !client.failed.Load() && awaited.Err() == nil
		}
		acknowledgement := make(subscriber, 1)
		reply := library.HandleMessage(library.WithContext(tools.WithCaller(ctx, caller), acknowledgement), m.Envelope())
		if len(acknowledgement) > 0 {
			send(encode(<-acknowledgement))
		}
		if reply != nil {
			var line bytes.Buffer
			_ = caller.Bulk.Expand(&line, encode(reply)) // a buffer cannot fail
			send(line.Bytes())
		}
	}
	s.memory.schedule() // the libraries' start-up leaves megabytes of garbage
	return pipe.Serve(in, client)
}

// subscriber is the session that mcp-go needs to acknowledge subscriptions/listen. Our tools never change,
// so nothing follows that one notification.
type subscriber chan mcp.JSONRPCNotification

func (subscriber) Initialize()                                           {}
func (subscriber) Initialized() bool                                     { return true }
func (subscriber) SessionID() string                                     { return "" }
func (s subscriber) NotificationChannel() chan<- mcp.JSONRPCNotification { return s }

// watchedWriter remembers that the client has stopped reading.
type watchedWriter struct {
	out    io.Writer
	failed atomic.Bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	n, err := w.out.Write(p)
	if err != nil {
		w.failed.Store(true)
	}
	return n, err
}

// Shutdown takes no more calls, and lets the replies under way go out for as long as grace.
func (s *Stdio) Shutdown(grace time.Duration) {
	answered := make(chan struct{})
	go func() {
		s.answering.Lock()
		close(answered)
	}()
	select {
	case <-answered:
	case <-time.After(grace):
	}
}
