package protocol

import (
	"io"
	"sync"
)

// Upgrade is the Upgrade header of a request for one of the routes below. After its 101, the connection is a plain stream.
const Upgrade = "termux-mcp"

// ForwardRoute, followed by a port, joins the stream to that port of the phone's loopback.
const ForwardRoute = "/forward/"

// OwnerRoute runs status, log or lock on the phone, and streams what it prints as lines of OwnerOutput.
// The query has an "arg" for each word of the command, and "columns" if it prints to a terminal.
const OwnerRoute = "/owner"

// OwnerCommand is a request for OwnerRoute, as the daemon has received it.
type OwnerCommand struct {
	Args         []string
	Columns      int    // of the laptop's terminal, or 0
	Client, Peer string // who asks, for the log
	Print        func(OwnerOutput) error
}

// OwnerOutput has one of its fields. The one with Exit is the last.
type OwnerOutput struct {
	Stdout string `json:"stdout,omitempty"`
	Stderr string `json:"stderr,omitempty"`
	Exit   *int   `json:"exit,omitempty"`
}

// Stream is a connection whose two directions can end apart.
type Stream interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Join copies both ways until both have ended or one has failed, and closes the streams.
func Join(a, b Stream) {
	closeBoth := func() {
		a.Close()
		b.Close()
	}
	defer closeBoth()
	pass := func(to, from Stream) {
		if _, err := io.Copy(to, from); err != nil || to.CloseWrite() != nil {
			closeBoth()
		}
	}
	var copying sync.WaitGroup
	copying.Go(func() { pass(a, b) })
	pass(b, a)
	copying.Wait()
}
