package tools

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

const progressEvery = time.Second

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
			message := fmt.Sprintf("running for %d s", seconds)
			// The library's type for these is a map.
			n.Params.AdditionalFields = map[string]any{"progressToken": token, "progress": seconds, "message": message}
			caller.Notify(ctx, n)
		}
	})
	return func() {
		cancel()
		sending.Wait()
	}
}
