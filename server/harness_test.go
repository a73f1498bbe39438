package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"termux-mcp/fileops"
	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/server/tools"
)

const (
	ownerToken  = "the-token-of-the-owner"
	notesToken  = "the-token-for-notes"
	laptopToken = "the-token-of-the-laptop"
)

// testServer is a server with the file tools, on a real port.
type testServer struct {
	t       *testing.T
	http    *HTTP
	dir     string
	address string
	locked  atomic.Bool
	revoked atomic.Bool // the tokens of notes and laptop
}

func newTestServer(t *testing.T) *testServer {
	t.Parallel()
	b, state := &testServer{t: t, dir: t.TempDir()}, t.TempDir()
	settings, err := config.Load(config.Sources{
		Flags: map[string]string{"MCP_TOOLSETS": "files", "MCP_WAIT": "0.3"}, Getenv: func(string) string { return "" }, Home: state, Cwd: b.dir,
	})
	must(t, err)
	warn := func(err error) { t.Error(err) }
	box := &tools.Box{
		Settings: settings.Settings, Warn: warn, Locked: b.locked.Load, Budget: policy.NewBudget(time.Duration(settings.Wait)),
		Zone:  func() *time.Location { return time.UTC },
		Files: fileops.New(fileops.Options{UndoDir: filepath.Join(state, "undo")}),
		Audit: &audit.Log{Path: filepath.Join(state, "log"), Warn: warn, Secret: func() string { return ownerToken }},
	}
	b.http = NewHTTP(Options{
		Tools: box, Token: func() (string, error) { return ownerToken, nil },
		Identify: func(token string) (policy.Client, bool) {
			if token == laptopToken {
				return policy.Client{Name: "laptop"}, !b.revoked.Load()
			}
			return policy.Client{Name: "notes", Folders: []string{b.dir}, ReadOnly: true}, token == notesToken && !b.revoked.Load()
		},
	})
	listener, err := Listen("127.0.0.1", 0)
	must(t, err)
	b.address = listener.Addr().String()
	go func() { _ = b.http.Serve(listener) }()
	t.Cleanup(func() { b.http.Shutdown(context.Background()) })
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.1000s", part, text)
		}
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// file is a file's content, or empty if there is none.
func (b *testServer) file(name string) string {
	data, _ := os.ReadFile(filepath.Join(b.dir, name))
	return string(data)
}

func (b *testServer) log() string {
	data, _ := os.ReadFile(b.http.Tools.Audit.Path)
	return string(data)
}

// testConn is one connection, on which a test decides when to read and how to hang up.
type testConn struct {
	*net.TCPConn
	t      *testing.T
	reader *bufio.Reader
}

func (b *testServer) dial() testConn {
	c, err := net.Dial("tcp", b.address)
	must(b.t, err)
	must(b.t, c.SetDeadline(time.Now().Add(time.Minute)))
	b.t.Cleanup(func() { c.Close() })
	return testConn{c.(*net.TCPConn), b.t, bufio.NewReader(c)}
}

// send writes a request such as "POST /mcp", with the owner's token unless the headers have another.
func (w testConn) send(request, body string, headers ...string) testConn {
	head := strings.Join(append(headers, "Host: localhost", fmt.Sprint("Content-Length: ", len(body))), "\r\n")
	if !strings.Contains(head, "Authorization") {
		head += "\r\nAuthorization: Bearer " + ownerToken
	}
	_, err := fmt.Fprintf(w, "%s HTTP/1.1\r\n%s\r\n\r\n%s", request, head, body)
	must(w.t, err)
	return w
}

// reply is the status, the headers and the body.
func (w testConn) reply() string {
	w.t.Helper()
	response, err := http.ReadResponse(w.reader, nil)
	must(w.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(w.t, err)
	return fmt.Sprintf("%s\nclose=%v %v\n%s", response.Status, response.Close, response.Header, body)
}

func (w testConn) reset() {
	must(w.t, w.SetLinger(0))
	w.Close()
}

func (b *testServer) post(path, body string, headers ...string) string {
	b.t.Helper()
	w := b.dial()
	defer w.Close()
	return w.send("POST "+path, body, headers...).reply()
}

func rpc(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

func call(tool, arguments string) string {
	return rpc("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
}
