// Package forward serves a port of the phone's loopback on the laptop's loopback.
package forward

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"termux-mcp/internal/laptop/link"
	"termux-mcp/internal/protocol"
)

// repeatAfter is how soon the same warning may come again. A page that reconnects would fill the screen with it.
const repeatAfter = 10 * time.Second

// Forward is one forwarded port.
type Forward struct {
	Link func() (*link.Link, error) // asked at each connection, so the phone may move
	Port uint16                     // on the phone
	Warn func(error)

	mu       sync.Mutex
	warning  string
	warnedAt time.Time
}

// Listen binds a port of this computer's loopback; 0 picks a free one.
func Listen(port uint16) (*net.TCPListener, error) {
	return net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
}

// Check tries the way to the port once. A port that is closed gets only a warning, since its server may start later.
func (f *Forward) Check(ctx context.Context) error {
	stream, err := f.open(ctx)
	switch {
	case err == nil:
		stream.Close()
	case refusedWith(err, http.StatusBadGateway):
		f.Warn(err)
		return nil
	}
	return err
}

// Serve passes each connection on until ctx ends or the token is refused. It outlasts a phone that is away or locked.
func (f *Forward) Serve(ctx context.Context, listener *net.TCPListener) error {
	serving, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	context.AfterFunc(serving, func() { listener.Close() })
	for {
		local, err := listener.AcceptTCP()
		switch {
		case ctx.Err() != nil:
			return nil
		case serving.Err() != nil:
			return context.Cause(serving)
		case err != nil:
			f.warn(err)
			time.Sleep(100 * time.Millisecond) // out of descriptors, until a connection ends
			continue
		}
		go func() {
			defer local.Close()
			switch remote, err := f.open(serving); {
			case err == nil:
				protocol.Join(local, remote)
			case refusedWith(err, http.StatusUnauthorized):
				fail(err)
			case serving.Err() == nil:
				f.warn(err)
			}
		}()
	}
}

func (f *Forward) open(ctx context.Context) (protocol.Stream, error) {
	l, err := f.Link()
	if err != nil {
		return nil, err
	}
	stream, _, err := l.Stream(ctx, url.URL{Path: fmt.Sprint(protocol.ForwardRoute, f.Port)})
	return stream, err
}

func refusedWith(err error, status int) bool {
	refusal, refused := errors.AsType[link.Refusal](err)
	return refused && refusal.Status == status
}

func (f *Forward) warn(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err.Error() != f.warning || time.Since(f.warnedAt) > repeatAfter {
		f.warning, f.warnedAt = err.Error(), time.Now()
		f.Warn(err)
	}
}
