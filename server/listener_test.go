package server

import (
	"errors"
	"io"
	"net"
	"slices"
	"syscall"
	"testing"
	"time"
)

// socketPair returns the two ends of a connection over loopback.
func socketPair(t *testing.T) (ours *watched, peer *net.TCPConn) {
	t.Helper()
	l, err := Listen("127.0.0.1", 0)
	must(t, err)
	defer l.Close()
	peer, err = net.DialTCP("tcp", nil, l.Addr().(*net.TCPAddr))
	must(t, err)
	raw, err := l.Accept()
	must(t, err)
	t.Cleanup(func() { raw.Close(); peer.Close() })
	return &watched{Conn: raw}, peer
}

func TestOnlyThePeersDelayCountsAgainstIt(t *testing.T) {
	tcp, peer := socketPair(t)
	say := func(text string) {
		_, err := io.WriteString(peer, text)
		must(t, err)
	}
	clockRuns := func(when string, want bool) {
		t.Helper()
		if got := tcp.waitedFor(0); got != want {
			t.Errorf("%s, the clock runs: %v", when, got)
		}
	}
	say("GET / HTTP/1.1\r\n")
	eventually(t, "the line has arrived", func() bool { return !tcp.empty() })
	_, err := tcp.Read(make([]byte, 1))
	must(t, err)
	clockRuns("after a read that found something", false)

	l := &listener{ready: make(chan net.Conn)}
	go l.receive(&conn{Conn: tcp, tcp: tcp, listener: l})
	eventually(t, "half a head starts the clock", func() bool { return tcp.waitedFor(0) })
	say("\r\n")
	c := <-l.ready
	clockRuns("with a whole head", false)
	_, err = io.WriteString(c, "a refusal")
	must(t, err)
	clockRuns("after an answer", true)
}

func TestAFullListenerClosesTheOldestOnlyAfterItsGrace(t *testing.T) {
	tcp, peer := socketPair(t)
	l := &listener{unauthenticated: slices.Repeat([]*conn{{tcp: tcp}}, maxUnauthenticated)}
	for _, since := range []*time.Time{nil, new(time.Now().Add(time.Hour))} {
		if tcp.since.Store(since); l.admit(&conn{}) {
			t.Fatalf("it closed one that has waited since %v", since)
		}
	}
	if tcp.since.Store(new(time.Now().Add(-tokenGrace))); !l.admit(&conn{}) || len(l.unauthenticated) != maxUnauthenticated {
		t.Fatalf("it made no room, and holds %d", len(l.unauthenticated))
	}
	must(t, peer.SetDeadline(time.Now().Add(time.Minute)))
	_, err := io.ReadAll(peer)
	must(t, err)
}

// An orderly close cancels a command, and a reset must not.
func TestWatchingASocketDoesNotHideItsReset(t *testing.T) {
	tcp, peer := socketPair(t)
	must(t, errors.Join(peer.SetLinger(0), peer.Close()))
	if _, err := tcp.Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the read gave %v", err)
	}
}
