package proc

import (
	"cmp"
	"context"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	maxRunOutput = 4 << 20                // of each stream; the rest is dropped
	runLinger    = 200 * time.Millisecond // for output after the exit, where a child holds the pipe
)

// Output is what a helper program printed, and how it ended.
type Output struct {
	Stdout, Stderr []byte
	Exit           Exit
}

// Run runs a helper program to its end with stdin as its input. When ctx ends first, the whole
// process session is killed and ctx's error comes with the output so far.
// A non-zero exit is no error.
func (s Spawner) Run(ctx context.Context, stdin string, argv ...string) (Output, error) {
	if err := ctx.Err(); err != nil {
		return Output{}, err
	}
	var ours, theirs [3]*os.File
	for i := range ours {
		r, w, err := os.Pipe()
		if err != nil {
			return Output{}, err
		}
		defer r.Close()
		defer w.Close()
		if ours[i], theirs[i] = r, w; i == 0 {
			ours[i], theirs[i] = w, r
		}
	}
	p, err := s.Start(Spec{Argv: argv, Files: theirs})
	if err != nil {
		return Output{}, err
	}
	for _, f := range theirs {
		f.Close()
	}

	var out Output
	var copying sync.WaitGroup
	copying.Go(func() {
		_, _ = io.WriteString(ours[0], stdin) // a program need not read its input
		ours[0].Close()
	})
	copying.Go(func() { out.Stdout = s.readCapped(ours[1]) })
	copying.Go(func() { out.Stderr = s.readCapped(ours[2]) })

	killed := make(chan struct{})
	stopKiller := context.AfterFunc(ctx, func() {
		p.Signal(syscall.SIGKILL)
		close(killed)
	})
	out.Exit = p.Wait()
	if !stopKiller() {
		<-killed
		err = ctx.Err()
	}
	for _, f := range ours {
		_ = f.SetDeadline(time.Now().Add(runLinger)) // fails only on the closed input
	}
	copying.Wait()
	return out, err
}

func (s Spawner) readCapped(r io.Reader) []byte {
	data, _ := io.ReadAll(io.LimitReader(r, cmp.Or(s.MaxOutput, maxRunOutput)))
	_, _ = io.Copy(io.Discard, r)
	return data
}
