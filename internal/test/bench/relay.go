package main

import (
	"bytes"
	"net"
	"time"
)

// relay passes connections on to an address on loopback, and makes each round trip, TCP's handshake included,
// that much longer. It ends when its listener is closed.
func relay(target string, roundTrip time.Duration) net.Listener {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go func() {
				defer near.Close()
				time.Sleep(roundTrip)
				far := must(net.Dial("tcp", target))
				defer far.Close()
				go delay(far, near, roundTrip/2)
				delay(near, far, roundTrip/2)
			}()
		}
	}()
	return listener
}

// delay copies one direction. Many pieces are on their way at once, as on a real link.
func delay(to, from net.Conn, by time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	pieces := make(chan piece, 256)
	go func() {
		defer close(pieces)
		buffer := make([]byte, 256<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			pieces <- piece{bytes.Clone(buffer[:n]), time.Now().Add(by)}
		}
	}()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // if that side has gone, the other soon follows
	}
	_ = to.(*net.TCPConn).CloseWrite()
}
