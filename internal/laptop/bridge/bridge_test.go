package bridge

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"termux-mcp/internal/laptop/link"
)

const (
	call   = `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"x"}}`
	answer = `{"jsonrpc":"2.0","id":7,"result":{}}`
)

// serve runs a bridge to a stand-in for the daemon, and returns its client's ends.
func serve(t *testing.T, daemon http.HandlerFunc) (in io.WriteCloser, out *bufio.Reader) {
	server := httptest.NewServer(daemon)
	t.Cleanup(server.Close)
	b := New(Options{Link: func() (*link.Link, error) { return link.ToURL(server.URL+"?page=1K", "", "the-token") }, Warn: func(error) {}})
	bridgeIn, in := io.Pipe()
	clientOut, bridgeOut := io.Pipe()
	go func() { bridgeOut.CloseWithError(b.Serve(t.Context(), bridgeIn, bridgeOut)) }()
	t.Cleanup(func() { in.Close() })
	return in, bufio.NewReader(clientOut)
}

func TestARequestGetsOneReplyWhateverTheDaemonOrAProxyAnswers(t *testing.T) {
	const events, progress = "text/event-stream", `{"jsonrpc":"2.0","method":"notifications/progress"}`
	const stream = ": hi\r\n\r\ndata: " + progress + "\r\n\r\ndata: " + answer + "\r\n\r\n"
	for name, c := range map[string]struct {
		status           int
		kind, body, want string
	}{
		"JSON on several lines":  {200, "application/json", strings.ReplaceAll(answer, ",", ",\n  "), answer},
		"events":                 {200, events, stream, progress + "\n" + answer},
		"events that end early":  {200, events, "data: " + progress + "\n\n", "may have run"},
		"an error without an id": {413, "application/json", `{"jsonrpc":"2.0","id":null,"error":{"code":-1,"message":"big"}}`, `"code":-1`},
		"the daemon's refusal":   {403, "application/json", `{"error":"plain HTTP is off"}`, "plain HTTP is off (HTTP 403)"},
		"a wrong token":          {401, "text/plain", "", "MCP_AUTH_TOKEN"},
		"a proxy's failure":      {502, "text/html", "<h1>Bad Gateway</h1>", "may have run"},
		"a portal's page":        {200, "text/html", "Sign in", "Sign in"},
		"a redirect":             {307, "text/html", "", "HTTP 307"},
	} {
		t.Run(name, func(t *testing.T) {
			in, out := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", c.kind)
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			})
			fmt.Fprintln(in, call)
			in.Close()
			got, _ := io.ReadAll(out)
			if !strings.Contains(string(got), c.want) || strings.Count(string(got), `"id":7`) != 1 {
				t.Errorf("got %s, want one reply with %s", got, c.want)
			}
		})
	}
}

func TestEachMessageGetsTheHeadersOfItsRevision(t *testing.T) {
	in, out := serve(t, func(w http.ResponseWriter, r *http.Request) {
		got := []string{r.RequestURI, fmt.Sprint(r.Header.Get("Mcp-Session-Id") != "")}
		for _, name := range []string{"Authorization", "Mcp-Protocol-Version", "Mcp-Name"} {
			got = append(got, r.Header.Get(name))
		}
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":7,"result":{"protocolVersion":"2025-06-18","got":%q}}`, strings.Join(got, ","))
	})
	modern := strings.Replace(call, `"x"`, `"x","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`, 1)
	for _, step := range [][2]string{
		{`{"jsonrpc":"2.0","id":6,"method":"initialize"}`, `"/mcp?page=1K,false,Bearer the-token,,"`},
		{call, `,true,Bearer the-token,2025-06-18,"`},
		{strings.Replace(modern, "7", "8", 1), `,true,Bearer the-token,2026-07-28,x"`},
	} {
		fmt.Fprintln(in, step[0])
		if got, _ := out.ReadString('\n'); !strings.Contains(got, step[1]) {
			t.Errorf("%s: got %s, want %s", step[0], got, step[1])
		}
	}
}

func TestACancellationThatOvertookItsRequestIsRepeated(t *testing.T) {
	var cancellations atomic.Int32
	started, cancelled := make(chan struct{}), make(chan struct{})
	in, out := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if strings.Contains(string(body), `"requestId":7`) {
			if cancellations.Add(1) == 2 {
				close(cancelled)
			}
			return
		}
		close(started)
		select {
		case <-cancelled:
			fmt.Fprint(w, answer)
		case <-r.Context().Done():
		}
	})
	fmt.Fprintln(in, call)
	<-started
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`)
	in.Close()
	if got, _ := io.ReadAll(out); len(got) > 0 || cancellations.Load() < 2 {
		t.Errorf("the daemon got %d cancellations, and the client %q", cancellations.Load(), got)
	}
}
