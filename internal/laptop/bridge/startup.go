package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"termux-mcp/internal/laptop/link"
)

// cacheAfter is how long the daemon gets to answer before the cache does. Codex gives a server 10 s to start.
const cacheAfter = 2 * time.Second

// isStartup picks the requests that a client makes once, and after whose failure it has no tools until it is restarted.
func (m message) isStartup() bool {
	switch mcp.MCPMethod(m.Method) {
	case mcp.MethodInitialize, mcp.MethodServerDiscover, mcp.MethodToolsList, mcp.MethodPing:
		return m.isRequest()
	}
	return false
}

// deliverOrUseCache answers from the cache when the daemon is away or slow. A reply that comes later still renews the cache.
func (b *Bridge) deliverOrUseCache(awaited context.Context, m message, send func([]byte)) error {
	var latest atomic.Pointer[[]byte]
	latest.Store(new([]byte))
	delivered := make(chan error, 1)
	go func() {
		err := b.deliver(awaited, m, func(line []byte) { latest.Store(&line) })
		b.Cache.store(m, resultOf(*latest.Load()))
		delivered <- err
	}()
	cached := b.Cache.load(m)
	var slow <-chan time.Time
	if cached != nil {
		slow = time.After(b.cacheAfter)
	}
	select {
	case <-slow:
	case err := <-delivered:
		// A refusal, such as that of a revoked token, will not mend by itself, so the user should see it now.
		refusal, refused := errors.AsType[link.Refusal](err)
		reply := *latest.Load()
		switch result := resultOf(reply); {
		case result != nil:
			send(b.startupReply(m, result))
			return nil
		case reply != nil:
			send(reply)
			return nil
		case cached == nil || refused && refusal.Status < http.StatusInternalServerError:
			return err
		}
	}
	if m.Method == string(mcp.MethodInitialize) {
		cached.set("protocolVersion", mcp.NegotiateLegacyVersion(m.Params.ProtocolVersion)) // the cached one may be another client's
	}
	send(b.startupReply(m, cached))
	return nil
}

// startupReply adds our instructions to a result, and notes the revision that it settles.
func (b *Bridge) startupReply(m message, r result) []byte {
	if m.Method == string(mcp.MethodInitialize) {
		b.revision.Store(new(r.get("protocolVersion")))
	}
	if theirs := r.get("instructions"); theirs != "" {
		r.set("instructions", strings.TrimSpace(theirs+" "+b.Instructions))
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":%s}`, m.ID, r.encode())
}

// result is a reply's result, with whatever fields its revision has.
type result map[string]json.RawMessage

// resultOf gives nil for an error.
func resultOf(reply []byte) result {
	var decoded struct{ Result result }
	_ = json.Unmarshal(reply, &decoded)
	return decoded.Result
}

func (r result) get(field string) (text string) {
	_ = json.Unmarshal(r[field], &text) // one that is missing is empty
	return text
}

func (r result) set(field, text string) { r[field], _ = json.Marshal(text) }

func (r result) encode() []byte {
	encoded, _ := json.Marshal(r) // its values have been parsed
	return encoded
}

// Cache is a folder with one daemon's latest result for each startup request. The empty Cache keeps nothing.
type Cache string

func (c Cache) path(m message) string {
	name := strings.ReplaceAll(m.Method, "/", "-")
	if m.modern {
		name += "-modern"
	}
	return filepath.Join(string(c), name+".json")
}

// load gives nil for a result that is missing or damaged.
func (c Cache) load(m message) (r result) {
	if m.Method == string(mcp.MethodPing) {
		return result{} // some clients drop a server that fails one
	}
	if c == "" {
		return nil
	}
	data, err := os.ReadFile(c.path(m))
	if err != nil || json.Unmarshal(data, &r) != nil {
		return nil
	}
	return r
}

// store ignores failures: without a cache, the bridge only needs the daemon in order to start.
func (c Cache) store(m message, r result) {
	if c != "" && r != nil && !bytes.Equal(r.encode(), c.load(m).encode()) && os.MkdirAll(string(c), 0o700) == nil {
		_ = os.WriteFile(c.path(m), r.encode(), 0o600)
	}
}

// Fill replaces what the cache holds, so that even a client's first start can do without the daemon.
func (c Cache) Fill(ctx context.Context, find func() (*link.Link, error)) {
	_ = os.RemoveAll(string(c)) // it may be another phone's
	const modern = `{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}`
	var requests strings.Builder
	for id, request := range [][2]string{
		{"initialize", `{"protocolVersion":"2025-11-25"}`}, {"tools/list", "{}"}, {"server/discover", modern}, {"tools/list", modern},
	} {
		fmt.Fprintf(&requests, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, request[0], request[1])
	}
	ctx, cancel := context.WithTimeout(ctx, notificationTimeout)
	defer cancel()
	_ = New(Options{Link: find, Cache: c, Warn: func(error) {}}).Serve(ctx, strings.NewReader(requests.String()), io.Discard)
}
