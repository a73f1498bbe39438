package e2e

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
)

// The tunnel is a reverse proxy on loopback, which ends TLS and keeps the public Host, as cloudflared does.
func TestTheManualsCloudClientGetsOneFolderThroughATunnel(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../../docs/clients.md")
	must(t, err)
	typed := func(start string) string {
		return regexp.MustCompile(`(?m)^\$ (termux-mcp ` + start + `.*)`).FindStringSubmatch(string(page))[1]
	}
	phone := newExampleReader(t, false)
	phone.write("notes/list.md", "milk\n")
	phone.write("diary", "private\n")
	address, _, _ := strings.Cut(phone.sh(typed("connect claude-ai")), "\n")

	tunnel := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:" + phone.port}))
	defer tunnel.Close()
	cloud := tunnel.Client().Transport.(*http.Transport)
	cloud.TLSClientConfig.ServerName = "127.0.0.1"
	cloud.DialContext = func(_ context.Context, network, _ string) (net.Conn, error) {
		return net.Dial(network, tunnel.Listener.Addr().String())
	}
	post := func(to, body string) string {
		response, err := tunnel.Client().Post(to, "application/json", strings.NewReader(body))
		must(t, err)
		defer response.Body.Close()
		return response.Status + " " + readAll(t, response.Body)
	}

	contains(t, post("https://tunnel.example/.well-known/oauth-protected-resource", ""), "404")
	contains(t, post(address, message(1, "initialize", args{"protocolVersion": "2025-06-18"})), "200 OK", "only these folders")
	tools := post(address, message(2, "tools/list", args{}))
	contains(t, tools, `"name":"read_file"`)
	lacks(t, tools, `"name":"run_command"`)
	post(address, toolCall(3, "write_file", args{"path": "list.md", "content": "eggs\n"}))
	equal(t, phone.read("notes/list.md"), "eggs\n")
	contains(t, post(address, toolCall(4, "read_file", args{"path": "../diary"})), `"isError":true`)
	contains(t, phone.auditLog(), `"claude-ai"`)
	phone.sh(typed("token revoke"))
	contains(t, post(address, toolCall(5, "read_file", args{"path": "list.md"})), "401")
}
