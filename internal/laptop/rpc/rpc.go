// Package rpc makes single MCP calls to a daemon, for the commands that are its clients.
package rpc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"termux-mcp/internal/laptop/link"
)

const maxReplyBytes = 32 << 20

// ErrNoAnswer is the cause of a call whose answer did not arrive whole. The call may have run.
var ErrNoAnswer = errors.New("no whole answer")

// Call sends one request and decodes its result. An HTTP error status is a link.Refusal.
func Call[Result, Params any](ctx context.Context, conn *link.Conn, method string, params Params) (result Result, err error) {
	encoded, err := json.Marshal(params)
	if err != nil {
		return result, err
	}
	message := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, encoded)
	response, err := conn.Do(ctx, link.Request{
		Method: http.MethodPost, Target: url.URL{Path: "/mcp", RawQuery: "replies=json"},
		Header: http.Header{"Content-Type": {"application/json"}}, Body: bytes.NewReader(message), Length: int64(len(message)),
	})
	if err != nil {
		return result, fmt.Errorf("%w: %w", ErrNoAnswer, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return result, conn.Refusal(response.StatusCode, response.Body)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return result, fmt.Errorf("%w: %w", ErrNoAnswer, err)
	}
	var reply struct{ Result *Result }
	if json.Unmarshal(body, &reply) != nil || reply.Result == nil {
		return result, fmt.Errorf("a call was answered with: %.300s", bytes.TrimSpace(body))
	}
	return *reply.Result, nil
}

// Tool calls a tool, and decodes its reply. A tool that fails gives an error with its message.
func Tool[Result, Arguments any](ctx context.Context, conn *link.Conn, name string, arguments Arguments) (result Result, err error) {
	type params struct {
		Name      string    `json:"name"`
		Arguments Arguments `json:"arguments"`
	}
	reply, err := Call[struct {
		IsError bool
		Content []struct{ Text string }
	}](ctx, conn, "tools/call", params{name, arguments})
	if err != nil {
		return result, err
	}
	if len(reply.Content) == 0 {
		return result, fmt.Errorf("%s gave an empty reply", name)
	}
	text := reply.Content[0].Text
	if reply.IsError {
		failure := struct{ Error string }{text}
		_ = json.Unmarshal([]byte(text), &failure) // Else the text itself says it.
		return result, errors.New(failure.Error)
	}
	err = json.Unmarshal([]byte(text), &result)
	return result, err
}
