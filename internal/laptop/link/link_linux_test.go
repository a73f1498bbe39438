package link

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http"
	"syscall"
	"testing"
	"time"
)

// A peer that takes no more bytes meets the same limit in the kernel as one that has left the network.
func TestARequestFailsWhenWhatItSendsStaysUnacknowledged(t *testing.T) {
	deaf, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer deaf.Close()
	l := &Link{Addresses: []string{deaf.Addr().String()}, silenceLimit: 300 * time.Millisecond}
	conn, err := l.Dial(t.Context())
	must(t, err)
	defer conn.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 40*time.Second)
	defer cancel()
	const size = 1 << 30
	response, err := conn.Do(ctx, Request{Method: http.MethodPost, Body: io.LimitReader(rand.Reader, size), Length: size})
	if err == nil {
		response.Body.Close()
	}
	// The kernel gives the cause to whichever of the read and the write asks first, and the other sees only the end.
	if err == nil || ctx.Err() != nil || errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("got %v", err)
	}
}
