package server

import (
	"context"
	"encoding/json"
	"io"
	"sync"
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
	mcpServer := s.Tools.Server(s.Version)
	return rpcpipe.Serve(in, out, int(s.Tools.Settings.MaxRequest), func(ctx context.Context, m rpcpipe.Message, send func([]byte)) {
		s.answering.RLock()
		defer s.answering.RUnlock()
		defer s.memory.later()
		write := func(message mcp.JSONRPCMessage) {
			line, err := json.Marshal(message)
			if err != nil {
				line = rpcpipe.Error(m.ID, mcp.INTERNAL_ERROR, err.Error())
			}
			send(line)
		}
		caller := tools.Caller{Peer: "stdio", Notify: func(_ context.Context, n mcp.JSONRPCNotification) { write(n) }}
		if reply := mcpServer.HandleMessage(tools.WithCaller(ctx, caller), m.Raw); reply != nil {
			write(reply)
		}
	})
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
