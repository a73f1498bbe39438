// Package rpcpipe reads JSON-RPC messages, and is the server's end of MCP over stdin and stdout, for both `stdio`
// and `bridge`. mcp-go's own loop reads lines of any length, and drops the replies due at the end of input.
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
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
)

const maxInFlight = 1024

// Handler answers one message through send. ctx ends when the client no longer waits for the reply; see Work.
type Handler func(ctx context.Context, m Message, send func(line []byte))

// Pipe serves one client.
type Pipe struct {
	Limit  int // of a line, in bytes
	Handle Handler
	// Reserve, if set, waits until there is memory for a message. Meanwhile no more is read.
	Reserve func(ctx context.Context, bytes int64) (release func(), err error)

	slots   chan struct{}
	batches bool
	cancels Cancellations[string]

	writing sync.Mutex
	out     io.Writer
}

// Serve handles each message in a goroutine of its own. At the end of input it returns
// once the replies that are due have been written.
func (p *Pipe) Serve(in io.Reader, out io.Writer) error {
	var working sync.WaitGroup
	defer working.Wait()
	p.out, p.slots = out, make(chan struct{}, maxInFlight)
	reader := bufio.NewReaderSize(in, 64<<10)
	for {
		line, whole, err := readLine(reader, p.Limit)
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		switch {
		case !whole:
			p.send(Error(guessID(line), mcp.INVALID_REQUEST, TooLarge(int64(p.Limit))))
		case p.batches && IsBatch(line):
			p.dispatchBatch(&working, line)
		case len(line) > 0:
			p.dispatch(&working, line, p.send)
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
	whole, err = true, bufio.ErrBufferFull
	for errors.Is(err, bufio.ErrBufferFull) {
		var more []byte
		more, err = reader.ReadSlice('\n')
		line = append(line, more...)
		whole = whole && len(line) <= limit+1
		if !whole && len(line) > 2*end {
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

// dispatch starts on one message. It is registered for cancellation at once, since the next line may cancel it.
func (p *Pipe) dispatch(working *sync.WaitGroup, line []byte, send func([]byte)) {
	m, refusal := Parse(line)
	switch {
	case refusal != nil:
		send(refusal)
		return
	case m.Method == Cancelled:
		p.cancels.Cancel(string(m.Params.RequestID), m.Params.Reason)
		return
	case m.Method == string(mcp.MethodInitialize):
		p.batches = m.Params.ProtocolVersion == BatchRevision
		p.Handle(context.Background(), m, send) // what follows may depend on its answer
		return
	}
	release, err := p.admit(len(line))
	if err != nil {
		if m.ID != nil {
			send(Error(m.ID, mcp.INTERNAL_ERROR, err.Error()+"; this one did not run"))
		}
		return
	}
	ctx, forget := context.Background(), func() {}
	if m.ID != nil {
		ctx, forget = p.cancels.Watch(string(m.ID))
	}
	working.Go(func() {
		defer release()
		defer forget()
		p.Handle(ctx, m, func(line []byte) {
			if ctx.Err() == nil {
				send(line)
			}
		})
	})
}

func (p *Pipe) admit(size int) (release func(), err error) {
	if len(p.slots) == maxInFlight {
		return nil, fmt.Errorf("%d requests are already in flight", maxInFlight)
	}
	memory := func() {}
	if p.Reserve != nil {
		memory, err = p.Reserve(context.Background(), int64(size))
	}
	if err != nil {
		return nil, err
	}
	p.slots <- struct{}{}
	return func() {
		memory()
		<-p.slots
	}, nil
}

// dispatchBatch answers with one array, once each message of the batch has its reply.
func (p *Pipe) dispatchBatch(working *sync.WaitGroup, line []byte) {
	messages, refusal := Split(line)
	if refusal != nil {
		p.send(refusal)
		return
	}
	var batch sync.WaitGroup
	replies := make([][]byte, len(messages))
	for i, message := range messages {
		p.dispatch(&batch, message, func(line []byte) {
			var sent Message
			if json.Unmarshal(line, &sent) == nil && sent.Method != "" {
				p.send(line) // progress
			} else {
				replies[i] = slices.Clone(line)
			}
		})
	}
	working.Go(func() {
		batch.Wait()
		replies = slices.DeleteFunc(replies, func(reply []byte) bool { return reply == nil })
		if len(replies) > 0 {
			p.send(fmt.Appendf(nil, "[%s]", bytes.Join(replies, []byte(","))))
		}
	})
}

func (p *Pipe) send(line []byte) {
	p.writing.Lock()
	defer p.writing.Unlock()
	_, _ = p.out.Write(append(line, '\n')) // a client that has gone closes stdin too
}
