package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"termux-mcp/internal/base/rpcpipe"
)

// refusal is an HTTP answer that holds no reply to the message.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return fmt.Sprintf("HTTP %d: %s", r.status, r.text) }

// relay passes on each message in a response. It fails if a reply was due and none came.
func relay(response *http.Response, m rpcpipe.Message, send func([]byte)) error {
	answered := m.ID == nil || m.Method == ""
	pass := func(data []byte) {
		var line bytes.Buffer
		var got struct {
			JSONRPC, Method string
			ID              json.RawMessage
		}
		if json.Unmarshal(data, &got) != nil || got.JSONRPC == "" || json.Compact(&line, data) != nil {
			return
		}
		// A client could not match an error without an id to its request.
		if isReply := got.Method == ""; !isReply || len(got.ID) > 0 && string(got.ID) != "null" {
			answered = answered || isReply
			send(line.Bytes())
		}
	}
	var body []byte
	var err error
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		err = eachEvent(response.Body, pass)
	} else if body, err = io.ReadAll(io.LimitReader(response.Body, maxMessageBytes)); err == nil {
		pass(body)
	}
	switch {
	case answered && (m.ID != nil || response.StatusCode < http.StatusMultipleChoices):
		return nil
	case err != nil || body == nil:
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return refusal{response.StatusCode, reason(body)}
}

// eachEvent reads server-sent events and hands on their data.
func eachEvent(stream io.Reader, each func(data []byte)) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxMessageBytes)
	var data []byte
	for lines.Scan() {
		if more, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok && len(data) < maxMessageBytes {
			data = append(append(data, more...), '\n')
		} else if len(lines.Bytes()) == 0 {
			each(data)
			data = nil
		}
	}
	return lines.Err()
}

// reason finds the words in an error body: the daemon's own, a JSON-RPC error's, or a proxy's.
func reason(body []byte) string {
	var plain struct{ Error string }
	var rpc struct{ Error struct{ Message string } }
	_, _ = json.Unmarshal(body, &plain), json.Unmarshal(body, &rpc) // at most one form fits
	return cmp.Or(plain.Error, rpc.Error.Message, fmt.Sprintf("%.200q", body))
}

// explain says what went wrong and, above all, whether the call may have run.
func (b *Bridge) explain(err error, connected bool) error {
	refused, answered := errors.AsType[refusal](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	pin, mismatch := errors.AsType[wrongPin](err)
	switch {
	case mismatch:
		return fmt.Errorf("%s: %w", b.url.Host, pin)
	case untrusted:
		return fmt.Errorf("%s: %w. Give the bridge the --pin that `termux-mcp connect claude-desktop` prints on the device", b.url.Host, err)
	case !connected:
		return fmt.Errorf("cannot reach the device at %s, so nothing ran (%w). Check that it is awake and on this network, and try again", b.url.Host, err)
	case answered && refused.status == http.StatusUnauthorized:
		return fmt.Errorf("%s refused the token (HTTP 401). Set MCP_AUTH_TOKEN for the bridge to what `termux-mcp token` prints on the device", b.url.Host)
	case answered && refused.status < http.StatusInternalServerError:
		return fmt.Errorf("%s answered %w", b.url.Host, err)
	}
	return fmt.Errorf("the link to %s broke during the call (%w). The call may have run and was not sent again; list_sessions finds a command and its result", b.url.Host, err)
}

// failure is the reply to a request that failed on the way. For a tool call it is a result,
// since clients show a model those and often hide protocol errors.
func failure(m rpcpipe.Message, modern bool, err error) []byte {
	if m.Method != string(mcp.MethodToolsCall) {
		return rpcpipe.Error(m.ID, mcp.INTERNAL_ERROR, err.Error())
	}
	result := mcp.NewToolResultError("Error: " + err.Error() + ".")
	if modern {
		result.ResultType = mcp.ResultTypeComplete
	}
	encoded, _ := json.Marshal(result) // one string cannot fail
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":%s}`, m.ID, encoded)
}
