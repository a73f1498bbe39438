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
	"termux-mcp/internal/laptop/link"
)

// exchange posts a message and passes on each one in the response. It fails if a reply was due
// and none came, with an error that says whether the call may have run.
func (b *Bridge) exchange(conn *link.Conn, request link.Request, m rpcpipe.Message, send func([]byte)) error {
	response, err := conn.Do(context.Background(), request)
	if err != nil {
		return inDoubt(conn, err)
	}
	defer response.Body.Close()
	answered := false
	pass := func(data []byte) {
		line, isReply := forClient(data, m)
		if isReply && m.Method == string(mcp.MethodInitialize) {
			b.remember(response.Header.Get(mcp.HeaderSessionID), line)
		}
		if line != nil {
			answered = answered || isReply
			send(line)
		}
	}
	var body []byte
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		err = eachEvent(response.Body, pass)
	} else {
		body, err = io.ReadAll(io.LimitReader(response.Body, maxMessageBytes))
		pass(body)
	}
	accepted := response.StatusCode < http.StatusMultipleChoices
	switch {
	case answered || accepted && !isRequest(m):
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

func inDoubt(conn *link.Conn, cause error) error {
	return fmt.Errorf("the link to %s broke during the call (%w). "+
		"The call may have run and was not sent again; list_sessions finds a command and its result", conn.Address, cause)
}

// forClient puts a message that answers m on one line. It gives nil for anything else, such as
// a proxy's page.
func forClient(data []byte, m rpcpipe.Message) (line []byte, isReply bool) {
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
		return rpcpipe.Error(m.ID, got.Error.Code, got.Error.Message), true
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
