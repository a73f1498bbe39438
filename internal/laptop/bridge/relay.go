package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"termux-mcp/internal/base/rpcpipe"
)

// relay posts a message and passes on each one in the response. It fails if a reply was due
// and none came, with an error that says whether the call may have run.
func (b *Bridge) relay(awaited, connected context.Context, m message, send func([]byte)) error {
	l, err := b.Link()
	if err != nil {
		return err
	}
	conn, response, err := b.pool.post(awaited, connected, l, m)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answered := false
	pass := func(data []byte) {
		if line, isReply := forClient(data, m.ID); line != nil {
			answered = answered || isReply
			send(line)
		}
	}
	var body []byte
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		err = eachEvent(response.Body, pass)
	} else {
		body, err = io.ReadAll(io.LimitReader(response.Body, maxMessageBytes))
	}
	// The connection returns to the pool before the reply is sent, as the client's next call may follow at once.
	if err == nil && len(body) < maxMessageBytes {
		b.pool.put(conn, response)
	} else {
		conn.Close()
	}
	pass(body)
	accepted := response.StatusCode < http.StatusMultipleChoices
	switch {
	case answered || accepted && !m.isRequest():
		return nil
	case err != nil || body == nil:
		return inDoubt(conn, cmp.Or(err, io.ErrUnexpectedEOF))
	}
	refusal := conn.Refusal(response.StatusCode, bytes.NewReader(body))
	if response.StatusCode >= http.StatusInternalServerError {
		return inDoubt(conn, refusal) // a proxy says this also when it has lost the daemon in mid-call
	}
	return refusal
}

// forClient puts a message from the daemon on one line. It gives nil for anything else, such as
// a proxy's page.
func forClient(data []byte, id json.RawMessage) (line []byte, isReply bool) {
	var got struct {
		JSONRPC, Method string
		ID              json.RawMessage
		Error           *mcp.JSONRPCErrorDetails
	}
	var compact bytes.Buffer
	if json.Unmarshal(data, &got) != nil || got.JSONRPC == "" || json.Compact(&compact, data) != nil {
		return nil, false
	}
	// The daemon gives no id where it could not read the message, but the client waits for one.
	if got.Error != nil && (got.ID == nil || string(got.ID) == "null") {
		return rpcpipe.Error(id, got.Error.Code, got.Error.Message), true
	}
	return compact.Bytes(), got.Method == ""
}

// eachEvent reads server-sent events and hands on their data.
func eachEvent(stream io.Reader, each func(data []byte)) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxMessageBytes)
	var data []byte
	for lines.Scan() {
		more, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		switch {
		case isData && len(data) < maxMessageBytes:
			data = append(append(data, more...), '\n')
		case len(lines.Bytes()) == 0:
			each(data)
			data = nil
		}
	}
	return lines.Err()
}

// failure is the reply to a request that failed on the way. For a tool call it is a result,
// since clients show a model those and often hide protocol errors.
func failure(m message, err error) []byte {
	if m.Method != string(mcp.MethodToolsCall) {
		return rpcpipe.Error(m.ID, mcp.INTERNAL_ERROR, err.Error())
	}
	result := mcp.NewToolResultError("Error: " + err.Error() + ".")
	if m.modern {
		result.ResultType = mcp.ResultTypeComplete
	}
	encoded, _ := json.Marshal(result) // one string cannot fail
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":%s}`, m.ID, encoded)
}
