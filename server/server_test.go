package server

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`

var (
	ping       = rpc("ping", "{}")
	initialize = rpc("initialize", `{"protocolVersion":"2099-01-01","capabilities":{},"clientInfo":{"name":"t"}}`)
	appendX    = call("write_file", `{"path":"f","content":"x","append":true}`)
)

func TestTheProtocolsCornersAreAnsweredAsSpecified(t *testing.T) {
	b := newTestServer(t)
	const notification = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	discover := rpc("server/discover", "{"+modernMeta+"}")
	modern := []string{"Mcp-Protocol-Version: 2026-07-28", "Mcp-Method: server/discover"}
	for _, c := range []struct {
		path, body string
		headers    []string
		want       []string
	}{
		{"/mcp", initialize, []string{"Mcp-Protocol-Version: 2099-01-01"}, []string{"200 OK", `"2025-11-25"`, "Mcp-Session-Id", "starting folder"}},
		{"/mcp", ping, []string{"Mcp-Protocol-Version: 1999-01-01"}, []string{"400 Bad", `"id":1`, `"supported":["2026-07-28"`}},
		{"/mcp", ping, []string{"Accept: text/event-stream"}, []string{"text/event-stream", "event: message\ndata: {", "}\n\n"}},
		{"/mcp", ping, []string{"Accept: application/json, text/event-stream"}, []string{"application/json"}},
		{"/mcp", "[" + ping + "," + notification + ",7]", nil, []string{"200 OK", `[{"jsonrpc":"2.0","id":1,"result":{}}`, `,{"jsonrpc"`, "-32600", "]\n"}},
		{"/mcp", "[" + notification + "]", nil, []string{"202 Accepted"}},
		{"/mcp", "[" + appendX + "]", []string{"Mcp-Protocol-Version: 2025-06-18"}, []string{"400 Bad", "batches"}},
		{"/mcp?utm=x", discover, modern, []string{"200 OK", `"2026-07-28"`, "starting folder"}},
		{"/mcp?revisions=legacy", discover, modern, []string{"400 Bad", `"supported":["2025-11-25"`}},
		{"/mcp?revisions=old", appendX, nil, []string{"400 Bad", "revisions must be"}},
		{"/mcp?page=lots", appendX, nil, []string{"400 Bad", "page must be"}},
		{"/mcp?progress=some", appendX, nil, []string{"400 Bad", "progress must be"}},
	} {
		contains(t, b.post(c.path, c.body, c.headers...), c.want...)
	}
	if b.file("f") != "" {
		t.Error("a refused call ran")
	}
}

func TestAClientWithoutATokenGetsOneBoundedRequest(t *testing.T) {
	b := newTestServer(t)
	contains(t, b.post("/mcp", ping, strings.Repeat("A: b\r\n", 90)+"A: b"), "200 OK", "close=false")
	contains(t, b.post("/mcp", ping, strings.Repeat("A: b\r\n", 4000)+"A: b"), "431", "100 headers")
	contains(t, b.post("/mcp", ping, "A: "+strings.Repeat("b", 40<<10)), "431", "32 KiB")
	contains(t, b.dial().send("GET /healthz", "", "Authorization: none").reply(), "200 OK", "close=true")
	contains(t, b.dial().send("GET /mcp", "", "Authorization: none").reply(), "401", "close=true")
}

func TestToolsAndTransfersPassTheSamePolicyAndLog(t *testing.T) {
	b := newTestServer(t)
	file, notes := "/files"+b.dir+"/f", "Authorization: Bearer "+notesToken
	contains(t, b.dial().send("PUT "+file, "old").reply(), "201")
	contains(t, b.log(), `"tool":"upload","path":"`+b.dir+`/f","outcome":"started"`, `"outcome":"ok"`)

	contains(t, b.dial().send("GET "+file, "", notes).reply(), "200 OK", "old")
	contains(t, b.dial().send("PUT "+file, "new", notes).reply(), "403", "read-only")
	contains(t, b.post("/mcp/"+notesToken, appendX, "Authorization: none"), "isError", "read-only")
	contains(t, b.log(), `"client":"notes"`, "refused: out of scope")
	if listed := b.post("/mcp", rpc("tools/list", "{}"), notes); strings.Contains(listed, "write_file") || !strings.Contains(listed, "read_file") {
		t.Error(listed)
	}

	b.locked.Store(true)
	contains(t, b.dial().send("GET "+file, "").reply(), "423", "locked")
	contains(t, b.post("/mcp", appendX), "isError", "locked")
	if b.file("f") != "old" {
		t.Error("a refused call ran")
	}
}

func TestALockStopsATransferUnderWay(t *testing.T) {
	b := newTestServer(t)
	w := b.dial()
	fmt.Fprintf(w, "PUT /files%s/f HTTP/1.1\r\nHost: x\r\nX-API-Key: %s\r\nContent-Length: %d\r\n\r\n", b.dir, ownerToken, lockCheckBytes+1)
	eventually(t, "it has started", func() bool { return strings.Contains(b.log(), "started") })
	b.locked.Store(true)
	_, _ = w.Write(make([]byte, lockCheckBytes+1))
	contains(t, w.reply(), "423")
	if b.file("f") != "" {
		t.Error("the upload landed")
	}
}

func TestALargeCallWithoutItsTurnIsRefusedUnrunAndSmallOnesPass(t *testing.T) {
	b := newTestServer(t)
	large := call("write_file", `{"path":"large","content":"`+strings.Repeat("x", 2<<20)+`"}`)
	for _, take := range []func() (func(), error){
		func() (func(), error) { return b.http.Tools.Budget.Messages.Take(t.Context(), 1<<30) },
		func() (func(), error) { return b.http.Tools.Budget.Work.Take(t.Context(), 1<<30) },
	} {
		var release func()
		eventually(t, "the pool is ours", func() bool {
			var err error
			release, err = take()
			return err == nil
		})
		contains(t, b.post("/mcp", large), "other large calls", "Nothing was done")
		contains(t, b.post("/mcp", appendX), "bytes_written=1")
		release()
	}
	if b.file("large") != "" {
		t.Error("a refused call ran")
	}
	eventually(t, "the large call has its turn", func() bool { return strings.Contains(b.post("/mcp", large), "bytes_written=2097152") })
}

func TestARequestThatIsSentAgainRunsOnce(t *testing.T) {
	b := newTestServer(t)
	const session = "Mcp-Session-Id: s"
	first := b.dial().send("POST /mcp", appendX, session)
	_, err := first.reader.Peek(1)
	must(t, err)
	first.reset()
	eventually(t, "the reset is seen", func() bool {
		b.http.requests.mu.Lock()
		defer b.http.requests.mu.Unlock()
		return len(b.http.requests.unanswered[""]) == 1
	})
	// Neither another session, nor other arguments, nor another id is the same request.
	b.post("/mcp", appendX, "Mcp-Session-Id: other")
	b.post("/mcp", strings.Replace(appendX, `"x"`, `"y"`, 1), session)
	b.post("/mcp", strings.Replace(appendX, `"id":1`, `"id":2`, 1), session)
	contains(t, b.post("/mcp", appendX, session), "bytes_written=1")
	if got := b.file("f"); got != "xxyx" {
		t.Errorf("the file holds %q", got)
	}
}

func TestAnIDThatIsUsedAgainAfterItsReplyRunsAgain(t *testing.T) {
	b := newTestServer(t)
	for _, session := range []string{"Mcp-Session-Id: s", "Accept: */*"} {
		kept := b.dial()
		for range 5 {
			kept.send("POST /mcp", appendX, session).reply()
			b.dial().send("POST /mcp", appendX, session).reply() // stays open, as in a pool
			b.post("/mcp", appendX, session)
		}
	}
	if got := len(b.file("f")); got != 30 {
		t.Errorf("%d of 30 calls ran", got)
	}
}

func TestStdioAcknowledgesASubscription(t *testing.T) {
	var out strings.Builder
	listen := rpc("subscriptions/listen", `{"notifications":{"toolsListChanged":true},`+modernMeta+"}")
	must(t, (&Stdio{Tools: newTestServer(t).http.Tools}).Serve(strings.NewReader(listen), &out))
	contains(t, out.String(), "notifications/subscriptions/acknowledged", `"id":1,"result"`)
}

func TestAJSONReplyFitsThePage(t *testing.T) {
	b := newTestServer(t)
	const page = 4096
	must(t, os.WriteFile(filepath.Join(b.dir, "f"), []byte(strings.Repeat(strings.Repeat(`"\`, 20)+"\n", 300)+strings.Repeat("y\n", 300)), 0o600))
	for i := range 100 {
		must(t, os.WriteFile(filepath.Join(b.dir, fmt.Sprint(i)), nil, 0o600))
	}
	for _, c := range []struct{ tool, arguments, more string }{
		{"read_file", `{"path":"f"}`, "next_offset"},
		{"list_dir", `{}`, "next_offset"},
		{"search_files", `{"text":"y"}`, "next_offset"},
		{"search_files", `{"name":"*"}`, "next_offset"},
		{"edit_file", `{"path":"f","dry_run":true,"old_text":"\\","new_text":"\"","replace_all":true}`, "The diff is cut"},
	} {
		var reply struct {
			Result struct{ StructuredContent json.RawMessage }
		}
		_, body, _ := strings.Cut(b.post(fmt.Sprint("/mcp?replies=json&page=", page), call(c.tool, c.arguments)), "{")
		must(t, json.Unmarshal([]byte("{"+body), &reply))
		result := string(reply.Result.StructuredContent)
		contains(t, result, c.more)
		if len(result) > page {
			t.Errorf("%s %s gave %d bytes", c.tool, c.arguments, len(result))
		}
	}
}

func TestALargeReplyArrivesUnchanged(t *testing.T) {
	b := newTestServer(t)
	line := strings.Repeat("é\"\\<\x01世\u2028😀", 3000)
	must(t, os.WriteFile(filepath.Join(b.dir, "f"), []byte("\ufeff"+line), 0o600))
	read := call("read_file", `{"path":"f"}`)
	var overStdio strings.Builder
	must(t, (&Stdio{Tools: b.http.Tools}).Serve(strings.NewReader(read), &overStdio))
	for _, got := range []string{overStdio.String(), b.post("/mcp", read), b.post("/mcp?replies=json", read)} {
		var reply struct {
			Result struct {
				Content           []struct{ Text string }
				StructuredContent struct{ Content string }
			}
		}
		_, body, _ := strings.Cut(got, "{")
		must(t, json.Unmarshal([]byte("{"+body), &reply))
		contains(t, cmp.Or(reply.Result.StructuredContent.Content, reply.Result.Content[0].Text), "1\t"+line)
	}
}
