package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// args is a tool's arguments, which tests also get wrong on purpose.
type args = map[string]any

// result has the fields of every tool's JSON reply.
type result struct {
	ExitCode         *int   `json:"exit_code"`
	SessionID        string `json:"session_id"`
	ChangeID         string `json:"change_id"`
	TimedOut         bool   `json:"timed_out"`
	CutOff           bool   `json:"cut_off"`
	StdoutTruncated  bool   `json:"stdout_truncated"`
	StdoutTotalBytes int    `json:"stdout_total_bytes"`
	StdoutOffset     int    `json:"stdout_offset"`
	NextOffset       int    `json:"next_offset"`
	NextByteOffset   int    `json:"next_byte_offset"`
	DroppedBytes     int    `json:"dropped_bytes"`

	Running, EOF, Capped, Fuzzy                           bool
	Stdout, Stderr, Signal, Screen, Data, Note, Path, Cwd string
	Content, Diff, Command, Name                          string
	Sessions, Entries, Matches, Changes                   []result
	Env                                                   map[string]string
}

// exit is the exit code, or -1 where there is none.
func (r result) exit() int {
	if r.ExitCode == nil {
		return -1
	}
	return *r.ExitCode
}

// reply is a JSON-RPC message from the server.
type reply struct {
	ID     json.RawMessage
	Method string
	Error  struct{ Message string }
	Result struct {
		Content           []struct{ Type, Text, Data, MimeType string }
		StructuredContent json.RawMessage
		IsError           bool
		Tools             json.RawMessage
	}
}

func (r reply) text() string {
	if len(r.Result.Content) == 0 {
		return r.Error.Message
	}
	return r.Result.Content[0].Text
}

func message(id int, method string, params any) string {
	encoded, _ := json.Marshal(params)
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, encoded)
}

func toolCall(id int, tool string, a any) string {
	return message(id, "tools/call", args{"name": tool, "arguments": a})
}

// modernCall is a call in revision 2026-07-28, with its headers.
func modernCall(id int, tool string, a args) (string, []string) {
	meta := args{"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": args{}}
	return message(id, "tools/call", args{"name": tool, "arguments": a, "_meta": meta}),
		[]string{"Mcp-Protocol-Version: 2026-07-28", "Mcp-Method: tools/call", "Mcp-Name: " + tool}
}

func cancelMessage(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id)
}

type response struct {
	status int
	header http.Header
	body   string
}

// send makes one request with exactly the given headers, and follows no redirect.
func send(ctx context.Context, method, url, body string, headers ...string) (response, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return response{}, err
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	transport := &http.Transport{}
	defer transport.CloseIdleConnections()
	got, err := transport.RoundTrip(request)
	if err != nil {
		return response{}, err
	}
	defer got.Body.Close()
	data, err := io.ReadAll(got.Body)
	return response{got.StatusCode, got.Header, string(data)}, err
}

func (d *daemon) bearer() string { return "Authorization: Bearer " + d.auth }

func (d *daemon) request(method, path, body string, headers ...string) response {
	d.t.Helper()
	got, err := send(d.t.Context(), method, d.base+path, body, headers...)
	if err != nil {
		d.t.Errorf("%s %s: %v", method, path, err)
	}
	return got
}

// background starts a request, and returns a function that hangs up on it.
func (d *daemon) background(body string, headers ...string) (hangUp func()) {
	ctx, cancel := context.WithCancel(d.t.Context())
	go func() { _, _ = send(ctx, "POST", d.base+"/mcp", body, append(headers, d.bearer())...) }()
	return cancel
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Errorf("%v in %.500q", err, text)
	}
	return value
}

func (d *daemon) post(path, body string) reply {
	d.t.Helper()
	return decode[reply](d.t, d.request("POST", path, body, d.bearer()).body)
}

func (d *daemon) expect(failure bool, path, tool string, a any) reply {
	d.t.Helper()
	r := d.post(path, toolCall(1, tool, a))
	if r.Result.IsError != failure || len(r.Result.Content) == 0 || failure != strings.HasPrefix(r.text(), "Error: ") {
		d.t.Errorf("%s %.200v: isError=%v: %.500s", tool, a, r.Result.IsError, r.text())
	}
	return r
}

// call returns the JSON result of a call that must succeed.
func (d *daemon) call(tool string, a any) result {
	d.t.Helper()
	return decode[result](d.t, d.expect(false, "/mcp?replies=json", tool, a).text())
}

// text returns the default reply of a call that must succeed.
func (d *daemon) text(tool string, a any) string {
	d.t.Helper()
	return d.expect(false, "/mcp", tool, a).text()
}

// fails checks that a call fails with an error that holds each of the parts.
func (d *daemon) fails(tool string, a any, parts ...string) {
	d.t.Helper()
	contains(d.t, d.expect(true, "/mcp", tool, a).text(), parts...)
}

func (d *daemon) run(command string) result {
	d.t.Helper()
	return d.call("run_command", args{"command": command})
}

// finish waits for a session's end, and joins its stdout to that of the earlier reply.
func (d *daemon) finish(r result) result {
	d.t.Helper()
	for stdout := r.Stdout; r.Running && !d.t.Failed(); r.Stdout = stdout {
		r = d.call("wait_session", args{"session_id": r.SessionID})
		stdout += r.Stdout
	}
	return r
}

// pages reads a whole stream.
func (d *daemon) pages(id string, length int) string {
	d.t.Helper()
	var all strings.Builder
	for page := (result{}); !page.EOF && !d.t.Failed(); all.WriteString(page.Data) {
		page = d.call("read_output", args{"session_id": id, "offset": page.NextOffset, "length": length})
	}
	return all.String()
}

func (d *daemon) sessions() []result {
	d.t.Helper()
	return d.call("list_sessions", nil).Sessions
}

func seq(n int) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintln(&out, i+1)
	}
	return out.String()
}
