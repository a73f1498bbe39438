//go:build unix

// Package page serves the owner's page: a few JSON routes over package owner, and the files in static.
// It listens on loopback with a secret of its own, so no client's token opens it.
package page

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"termux-mcp/internal/document"
	"termux-mcp/internal/owner"
)

//go:embed static
var embedded embed.FS

const (
	maxRequestBytes = 64 << 10
	// actionGrace is how long an action that is under way gets to finish when the page closes.
	actionGrace = 30 * time.Second
	// Trusted Types make the browser refuse any string as markup, should the script ever try one.
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)

// ErrIdle is why Serve returns when nobody has used the page for Options.Idle.
var ErrIdle = errors.New("the page was not used")

// Options configure a Page.
type Options struct {
	Owner  *owner.Owner
	NoUndo error // if set, why changes cannot be taken back
	Idle   time.Duration
	Start  string   // the command that starts the daemon
	Apps   []string // the programs that Connect knows
	// Connect returns the text that sets an app up with a token. An empty address picks one.
	Connect func(app, address, token string) (text string, advice []string, err error)
}

// Page is one opening of the page, with its port and secret.
type Page struct {
	Options
	listener  net.Listener
	secret    string
	touched   chan struct{}
	converter document.Reader
	decoding  sync.Mutex // one picture at a time, which bounds the memory
}

// Listen takes a free port on loopback.
func Listen(options Options) (*Page, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return &Page{
		Options: options, listener: listener, secret: rand.Text(), touched: make(chan struct{}, 1),
		converter: document.Reader{Spawner: options.Owner.Spawner(), TempDir: options.Owner.Machine.Tmp},
	}, nil
}

// URL has the secret as its fragment, which a browser sends to nobody.
func (p *Page) URL() string { return p.origin() + "/#" + p.secret }

func (p *Page) origin() string { return "http://" + p.listener.Addr().String() }

// Serve runs until ctx ends, or the page is idle.
func (p *Page) Serve(ctx context.Context) error {
	static, _ := fs.Sub(embedded, "static") // the name is valid
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(static))
	for name, handler := range p.routes() {
		mux.Handle("POST /api/"+name, p.withSecret(handler))
	}
	server := &http.Server{
		Handler: p.fromHere(mux), ErrorLog: log.New(io.Discard, "", 0),
		ReadTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: maxRequestBytes,
	}
	defer func() {
		grace, cancel := context.WithTimeout(context.Background(), actionGrace)
		defer cancel()
		_ = server.Shutdown(grace) // the process ends either way
	}()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(p.listener) }()
	for {
		select {
		case <-p.touched:
		case <-time.After(p.Idle):
			return ErrIdle
		case <-ctx.Done():
			return nil
		case err := <-failed:
			return err
		}
	}
}

// fromHere refuses other web pages, and other host names, which DNS rebinding would bring.
func (p *Page) fromHere(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		if origin := r.Header.Get("Origin"); "http://"+r.Host != p.origin() || origin != "" && origin != p.origin() {
			http.Error(w, "Open the address that `termux-mcp page` printed, exactly as it is.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// withSecret takes the secret from a header. A cookie would also go to every other port of this device.
func (p *Page) withSecret(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("X-Secret")), []byte(p.secret)) != 1 {
			http.Error(w, "The secret is missing or wrong.", http.StatusForbidden)
			return
		}
		if r.Header.Get("X-Touched") != "false" { // the script's own polling is no use
			select {
			case p.touched <- struct{}{}:
			default:
			}
		}
		next.ServeHTTP(w, r)
	})
}

func decode[Request any](w http.ResponseWriter, r *http.Request) (request Request, ok bool) {
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&request); err != nil {
		http.Error(w, "The request is not what this route takes: "+err.Error(), http.StatusBadRequest)
		return request, false
	}
	return request, true
}

// route answers with {"result"} or {"error"}. An action that fails is an answer like any other, with status 200.
// It runs to its end even if the browser leaves.
func route[Request, Result any](do func(context.Context, Request) (Result, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, ok := decode[Request](w, r)
		if !ok {
			return
		}
		var reply struct {
			Result Result `json:"result"`
			Error  string `json:"error,omitempty"`
		}
		var err error
		if reply.Result, err = do(context.WithoutCancel(r.Context()), request); err != nil {
			reply.Error = err.Error()
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply) // nobody is left to tell
	}
}
