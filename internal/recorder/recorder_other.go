//go:build !linux

package recorder

import (
	"errors"
	"os"
)

var errSystem = errors.New("it needs Linux")

// Recording is empty where there is no seccomp.
type Recording struct{}

// Start only calls fork.
func (*Recorder) Start(_ []byte, fork func([]*os.File) error) (*Recording, error) {
	return &Recording{}, fork(nil)
}

// Resume fails.
func (*Recorder) Resume([]*os.File) (*Recording, error) { return nil, errSystem }

// Files returns none.
func (*Recording) Files() []*os.File { return nil }

// Result has nothing to say.
func (*Recording) Result() []byte { return nil }

// Done is closed.
func (*Recording) Done() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}

// Exempt does nothing.
func Exempt() {}

// Harmless is true, so that Possible gives the reason.
func Harmless() bool { return true }

// Possible fails.
func Possible() error { return errSystem }

// SelfTest fails.
func SelfTest(func() error, func()) error { return errSystem }
