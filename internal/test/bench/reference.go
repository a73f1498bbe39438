package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"
)

// reference starts this program again as a server to compare with.
func (b *bench) reference(kind string) *server {
	return launch(b.dir, nil, must(os.Executable()), "-serve", kind).listening()
}

// serveReference is "echo", the least that a server in another process can do with a request,
// or "minimal", the least that one on mcp-go can do to run a command.
func serveReference(kind string) {
	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		must(io.Copy(io.Discard, r.Body))
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"ok"}]}}`)
	})
	if kind == "minimal" {
		s := mcpserver.NewMCPServer(kind, "1")
		s.AddTool(mcp.NewTool("run_command"), func(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if r.GetString("command", "") != "true" { // it has no token
				return mcp.NewToolResultError("only true"), nil
			}
			return mcp.NewToolResultText(spawnTrue()), nil
		})
		handler = mcpserver.NewStreamableHTTPServer(s, mcpserver.WithStateLess(true))
	}
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Printf("http://%s/mcp\n", l.Addr())
	log.Fatal(http.Serve(l, handler))
}

// spawnTrue runs a command and collects its output in Go's usual way.
func spawnTrue() string { return string(must(exec.Command("/bin/sh", "-c", "true").Output())) }
