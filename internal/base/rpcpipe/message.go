package rpcpipe

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
)

// Cancelled is the method of the notification that cancels a request.
const Cancelled = string(mcp.MethodNotificationCancelled)

// BatchRevision is the only revision of MCP that has batches.
const BatchRevision = "2025-03-26"

const (
	maxValues   = 100_000   // in one message; a decoded `{}` takes a hundred times its two bytes
	maxEnvelope = 256 << 10 // all of a message but a tool's arguments
	maxBatch    = 100
)

// Part is a JSON value that, unlike json.RawMessage, shares the bytes that json.Unmarshal was given.
// A large argument is thus never copied on its way to a tool.
type Part []byte

func (p *Part) UnmarshalJSON(data []byte) error {
	*p = data
	return nil
}

func (p Part) MarshalJSON() ([]byte, error) { return p, nil }

// Message is one JSON-RPC message from the client.
type Message struct {
	Raw    []byte          `json:"-"`
	ID     json.RawMessage `json:"id"` // nil in a notification
	Method string          `json:"method"`
	Result Part            `json:"result"` // in a response
	Error  Part            `json:"error"`
	Params struct {
		RequestID       json.RawMessage `json:"requestId"` // of the request to cancel
		Reason          string          `json:"reason"`    // for the cancellation
		ProtocolVersion string          `json:"protocolVersion"`
		Name            string          `json:"name"`
		Arguments       Part            `json:"arguments"`
	} `json:"params"`
}

// Envelope is the message without a tool's large arguments, of which mcp-go would make six copies.
func (m Message) Envelope() []byte {
	if len(m.Params.Arguments) < 1024 {
		return m.Raw
	}
	before, after, _ := bytes.Cut(m.Raw, m.Params.Arguments)
	return slices.Concat(before, []byte("{}"), after)
}

// Parse reads a message's envelope. Its error is a reply for the client.
func Parse(raw []byte) (m Message, refusal []byte) {
	err := json.Unmarshal(raw, &m)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return m, notJSON(syntax)
	}
	m.Raw = raw
	if string(m.ID) == "null" {
		m.ID = nil
	}
	switch {
	case !startsWith(raw, '{'):
		err = errors.New("send one JSON-RPC object at a time; batches exist only in revision " + BatchRevision)
	case m.Method == "" && m.Result == nil && m.Error == nil:
		err = errors.New("the message has no method, which must be a string")
	case len(raw)-len(m.Params.Arguments) > maxEnvelope:
		err = fmt.Errorf("apart from a tool's arguments, a message may have %d KiB; nothing was done", maxEnvelope>>10)
	default:
		err = CheckValues(raw)
	}
	if err != nil {
		return m, Error(m.ID, mcp.INVALID_REQUEST, err.Error())
	}
	return m, nil
}

// IsBatch reports whether raw is an array of messages.
func IsBatch(raw []byte) bool { return startsWith(raw, '[') }

// Split returns the messages of a batch. Its error is a reply for the client.
func Split(raw []byte) (messages []Part, refusal []byte) {
	var parts [maxBatch + 1]Part // json drops what an array has no room for
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(raw, &parts)); ok {
		return nil, notJSON(syntax)
	}
	count := slices.IndexFunc(parts[:], func(p Part) bool { return p == nil })
	if count <= 0 {
		return nil, Error(nil, mcp.INVALID_REQUEST, fmt.Sprintf("a batch holds 1 to %d messages; nothing was done", maxBatch))
	}
	return parts[:count], nil
}

// CheckValues refuses JSON that holds more values than we decode.
func CheckValues(raw []byte) error {
	if len(raw) <= maxValues {
		return nil
	}
	values, inString := 0, false
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			i++
		case !inString && (c == ',' || c == '[' || c == '{'):
			values++
		}
	}
	if values > maxValues {
		return fmt.Errorf("the message holds over %d JSON values and nothing was done; "+
			"send it in parts, or a file's content as one string", maxValues)
	}
	return nil
}

func startsWith(raw []byte, c byte) bool {
	raw = bytes.TrimSpace(raw)
	return len(raw) > 0 && raw[0] == c
}

func notJSON(syntax *json.SyntaxError) []byte {
	return Error(nil, mcp.PARSE_ERROR, fmt.Sprintf("the message is not valid JSON: %v at byte %d", syntax, syntax.Offset))
}

// Error makes a JSON-RPC error reply.
func Error(id json.RawMessage, code int, message string) []byte {
	reply, _ := json.Marshal(struct { // id has been parsed, so this cannot fail
		JSONRPC string                  `json:"jsonrpc"`
		ID      json.RawMessage         `json:"id"`
		Error   mcp.JSONRPCErrorDetails `json:"error"`
	}{mcp.JSONRPC_VERSION, id, mcp.JSONRPCErrorDetails{Code: code, Message: message}})
	return reply
}

// TooLarge explains the refusal of a message over the limit.
func TooLarge(limit int64) string {
	return fmt.Sprintf("the message is over %d bytes (MCP_MAX_REQUEST_BYTES) and nothing was done; "+
		"send a large file in parts with append, or by PUT /files/PATH", limit)
}
