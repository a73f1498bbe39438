// Package terminal is a pseudo-terminal for one command: its keyboard and its screen.
package terminal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/rawfd"
)

const (
	columns, rows = 120, 40
	// typeStall is how long a program may leave its full input queue unread.
	typeStall = 2 * time.Second
	// escPause keeps a lone ESC from being read as the start of the next key.
	escPause = 120 * time.Millisecond
)

// Terminal is an open pseudo-terminal.
type Terminal struct {
	Master *os.File // the program's output
	// Slave is the program's side. Close it when the program has exited, not before: Master
	// would end if the program closed its descriptors and opened /dev/tty later.
	Slave *os.File
	Screen

	keyboard chan struct{} // held while typing
}

// Open makes a terminal.
func Open() (*Terminal, error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("cannot open a terminal: %w", err)
	}
	defer blocking.Close()
	// The library's master blocks, so that neither Close nor a deadline would end a Read.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		slave.Close()
		return nil, fmt.Errorf("cannot open a terminal: %w", err)
	}
	err = errors.Join(unix.SetNonblock(fd, true),
		unix.IoctlSetWinsize(int(slave.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns}))
	t := &Terminal{Master: os.NewFile(uintptr(fd), "terminal"), Slave: slave, keyboard: make(chan struct{}, 1)}
	t.answer = t.writeIfRoom
	if err != nil {
		t.Close()
		return nil, fmt.Errorf("cannot set up a terminal: %w", err)
	}
	return t, nil
}

// Adopt takes up a terminal that another process opened. So that the screen is as the program left it, it
// replays the start of the output, where programs set their modes, and the latest part, which begins at tailAt.
func Adopt(master *os.File, head, tail []byte, tailAt int64) *Terminal {
	t := &Terminal{Master: master, keyboard: make(chan struct{}, 1)}
	var replayed atomic.Bool
	t.answer = func(answer []byte) {
		if replayed.Load() { // an old query has had its answer
			t.writeIfRoom(answer)
		}
	}
	t.Feed(head)
	if tailAt > int64(len(head)) {
		t.pending, t.offset = nil, tailAt
	}
	t.Feed(tail)
	replayed.Store(true)
	return t
}

// Close frees the terminal. Its last screen can still be read.
func (t *Terminal) Close() {
	t.freeze()
	t.Slave.Close()
	t.Master.Close()
}

func (t *Terminal) control(do func(fd int)) { rawfd.Control(t.Master, do) }

// writeIfRoom never blocks: a program that asks questions and reads no answers must not
// stall its own output.
func (t *Terminal) writeIfRoom(answer []byte) {
	t.control(func(fd int) { _, _ = unix.Write(fd, answer) })
}

// CheckText refuses text that the kernel would cut without a word: while it edits lines for
// the program, it drops what does not fit in one.
func (t *Terminal) CheckText(text string) error {
	canonical := false
	t.control(func(fd int) {
		mode, err := unix.IoctlGetTermios(fd, getTermios)
		canonical = err == nil && mode.Lflag&unix.ICANON != 0
	})
	for line := range bytes.FieldsFuncSeq([]byte(text), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if canonical && len(line) > maxLine {
			return fmt.Errorf("a terminal takes lines of at most %d bytes, and this text has one of %d; nothing was typed. "+
				"Put it in a file instead", maxLine, len(line))
		}
	}
	return nil
}

// Type sends text as it is, then the named keys. A bad key is an error before anything is sent.
func (t *Terminal) Type(ctx context.Context, text string, keys []string) error {
	if err := t.CheckText(text); err != nil {
		return err
	}
	strokes := []string{text}
	for _, name := range keys {
		stroke, err := key(name, t.applicationKeys())
		if err != nil {
			return err
		}
		strokes = append(strokes, stroke)
	}
	select {
	case t.keyboard <- struct{}{}:
		defer func() { <-t.keyboard }()
	case <-ctx.Done():
		return errors.New("earlier input is still being typed; nothing was typed")
	}
	typed := 0
	for i, stroke := range strokes {
		for rest := stroke; rest != ""; {
			_ = t.Master.SetWriteDeadline(time.Now().Add(typeStall)) // once closed, the write fails too
			n, err := t.Master.WriteString(rest)
			rest, typed = rest[n:], typed+n
			switch stalled := errors.Is(err, os.ErrDeadlineExceeded); {
			case stalled && n == 0:
				return fmt.Errorf("the program is not reading its input; only the first %d bytes were typed", typed)
			case err != nil && !stalled:
				return fmt.Errorf("the terminal closed after %d bytes were typed", typed)
			case rest != "" && ctx.Err() != nil:
				return fmt.Errorf("the wait ran out; only the first %d bytes were typed", typed)
			}
		}
		if stroke == "\x1b" && i+1 < len(strokes) && ctx.Err() == nil {
			time.Sleep(escPause)
		}
	}
	return nil
}
