// Package rpcpipe is the server's end of MCP over stdin and stdout, for both `stdio` and
// `bridge`. mcp-go's own reads lines of any length, and drops the replies due at the end of input.
package rpcpipe

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
)

// Cancelled is the method of the notification that cancels a request.
const Cancelled = string(mcp.MethodNotificationCancelled)

const maxInFlight = 1024

// Message is one line from the client.
type Message struct {
	Raw    []byte          `json:"-"`
	ID     json.RawMessage `json:"id"` // nil in a notification
	Method string          `json:"method"`
	Params struct {
		RequestID json.RawMessage `json:"requestId"` // of the request to cancel
	} `json:"params"`
}

// Handler answers one message through send. ctx ends when the client cancels it.
type Handler func(ctx context.Context, m Message, send func(line []byte))

type pipe struct {
	handle  Handler
	working sync.WaitGroup
	places  chan struct{}

	writing sync.Mutex
	out     io.Writer

	mu       sync.Mutex
	inFlight map[string]context.CancelFunc
}

// Serve handles each message in a goroutine of its own. At the end of input it returns
// once the replies that are due have been written.
func Serve(in io.Reader, out io.Writer, limit int, handle Handler) error {
	p := &pipe{handle: handle, out: out, places: make(chan struct{}, maxInFlight), inFlight: map[string]context.CancelFunc{}}
	defer p.working.Wait()
	open, end := context.WithCancel(context.Background())
	defer end()
	reader := bufio.NewReaderSize(in, 64<<10)
	for {
		line, whole, err := readLine(reader, limit)
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		if !whole {
			p.send(Error(guessID(line), mcp.INVALID_REQUEST, TooLarge(int64(limit))))
		} else if len(line) > 0 {
			p.dispatch(open, line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// readLine keeps only the two ends of a line that is over the limit.
func readLine(reader *bufio.Reader, limit int) (line []byte, whole bool, err error) {
	const end = 256
	for whole, err = true, bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var more []byte
		more, err = reader.ReadSlice('\n')
		line = append(line, more...)
		if whole = whole && len(line) <= limit+1; !whole && len(line) > 2*end {
			line = append(line[:end:end], line[len(line)-end:]...)
		}
	}
	return line, whole, err
}

// guessID finds the id at either end of a message, so that its sender does not wait for ever.
func guessID(ends []byte) json.RawMessage {
	const id = `"id"\s*:\s*(-?\d+|"[^"\\]*")`
	for _, pattern := range []string{`^\{[^{]*?` + id, id + `[^{}]*\}$`} {
		if found := regexp.MustCompile(pattern).FindSubmatch(ends); found != nil && json.Valid(found[1]) {
			return found[1]
		}
	}
	return nil
}

// Parse reads a message's envelope. Its error is a reply for the client.
func Parse(raw []byte) (m Message, refusal []byte) {
	err := json.Unmarshal(raw, &m)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return m, Error(nil, mcp.PARSE_ERROR, fmt.Sprintf("the message is not valid JSON: %v at byte %d", syntax, syntax.Offset))
	}
	if !bytes.HasPrefix(bytes.TrimSpace(raw), []byte("{")) {
		return m, Error(nil, mcp.INVALID_REQUEST, "send one JSON-RPC object at a time; batches are not supported")
	}
	if m.Raw = raw; string(m.ID) == "null" {
		m.ID = nil
	}
	return m, nil
}

func (p *pipe) dispatch(open context.Context, line []byte) {
	m, refusal := Parse(line)
	switch {
	case refusal != nil:
		p.send(refusal)
		return
	case m.Method == Cancelled:
		p.cancel(m.Params.RequestID)
		return
	case m.Method == string(mcp.MethodInitialize):
		p.handle(context.Background(), m, p.send) // what follows may depend on its answer
		return
	}
	select {
	case p.places <- struct{}{}:
	default:
		if m.ID != nil {
			p.send(Error(m.ID, mcp.INTERNAL_ERROR, fmt.Sprintf("%d requests are already in flight; this one did not run", maxInFlight)))
		}
		return
	}
	parent := context.Background()
	if m.Method == string(mcp.MethodSubscriptionsListen) {
		parent = open // it has no reply to wait for
	}
	// Registered before the next line is read, which may be its cancellation.
	ctx, cancel := context.WithCancel(parent)
	p.mu.Lock()
	p.inFlight[string(m.ID)] = cancel
	p.mu.Unlock()
	p.working.Go(func() {
		p.handle(ctx, m, func(line []byte) {
			if ctx.Err() == nil {
				p.send(line)
			}
		})
		p.cancel(m.ID)
		cancel()
		<-p.places
	})
}

func (p *pipe) cancel(id json.RawMessage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if cancel := p.inFlight[string(id)]; cancel != nil && id != nil {
		cancel()
	}
	delete(p.inFlight, string(id))
}

func (p *pipe) send(line []byte) {
	p.writing.Lock()
	defer p.writing.Unlock()
	_, _ = p.out.Write(append(line, '\n')) // a client that has gone closes stdin too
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
	return fmt.Sprintf("the message is over %d bytes (MCP_MAX_REQUEST_BYTES) and nothing was done; send a large file in parts with append, or by PUT /files/PATH", limit)
}
