package terminal

import (
	"bytes"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/vt"

	"termux-mcp/session/escape"
)

// maxDrawings bounds the record of visits to the alternate screen. Older ones read as text.
const maxDrawings = 256

// keepSpare is how long an emulator is kept for the next visit to the alternate screen.
const keepSpare = time.Second

// Screen follows a terminal's output. An emulator takes megabytes, and milliseconds to make,
// so there is one only while a program uses the alternate screen and for a moment after.
type Screen struct {
	answer func([]byte) // replies to a program's query

	mu          sync.Mutex
	pending     []byte // a sequence whose end is still to come
	offset      int64  // of pending in the output
	application bool   // cursor keys are in application mode
	drawings    []span // the output that went to the alternate screen
	emulator    *vt.Emulator
	spare       *vt.Emulator
	spareTimer  *time.Timer
	frozen      string // the screen that the program died on
}

type span struct{ from, to int64 }

// Feed takes the next piece of output.
func (s *Screen) Feed(data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.pending) > 0 {
		data = append(s.pending, data...)
	}
	whole := escape.Whole(data)
	drawn := 0
	for i := 0; i < whole; {
		next := bytes.IndexByte(data[i:whole], escape.ESC)
		if next < 0 {
			break
		}
		i += next
		n, _ := escape.Len(data[i:whole])
		seq := string(data[i : i+n])
		switch alternate, switched := s.observe(seq); {
		case switched && alternate:
			if s.emulator != nil {
				s.draw(data[drawn:i])
			} else {
				s.startEmulator()
				s.drawings = append(s.drawings[max(0, len(s.drawings)+1-maxDrawings):], span{s.offset + int64(i), math.MaxInt64})
			}
			// The emulator never sees the switch: only its main screen's scrollback can be limited.
			drawn = i + n
		case switched && !alternate && s.emulator != nil:
			s.stopEmulator()
			s.drawings[len(s.drawings)-1].to = s.offset + int64(i+n)
		case s.emulator != nil && endless(seq):
			s.draw(data[drawn:i])
			drawn = i + n
		}
		i += n
	}
	if s.emulator != nil {
		s.draw(data[drawn:whole])
	}
	s.pending, s.offset = slices.Clone(data[whole:]), s.offset+int64(whole)
}

// observe notes one sequence, and reports whether it switches screens.
func (s *Screen) observe(seq string) (alternate, switched bool) {
	if modes, ok := strings.CutPrefix(seq, "\x1b[?"); ok && (strings.HasSuffix(modes, "h") || strings.HasSuffix(modes, "l")) {
		on := strings.HasSuffix(modes, "h")
		for mode := range strings.SplitSeq(modes[:len(modes)-1], ";") {
			switch mode {
			case "1":
				s.application = on
			case "47", "1047", "1049":
				alternate, switched = on, true
			}
		}
		return alternate, switched
	}
	// Line editors wait for these answers, which the emulator gives while there is one.
	switch {
	case seq == "\x1bc":
		s.application = false
		return false, true
	case s.emulator != nil:
	case seq == "\x1b[6n":
		s.answer([]byte("\x1b[1;1R"))
	case seq == "\x1b[c" || seq == "\x1b[0c":
		s.answer([]byte("\x1b[?62;22c"))
	}
	return false, false
}

// endless spots a sequence that repeats a character, a tab or an erasure a thousand times or
// more. The emulator would count all the way, and stall the session.
func endless(seq string) bool {
	return strings.HasPrefix(seq, "\x1b[") && len(seq) > len("\x1b[999b") && strings.ContainsAny(seq[len(seq)-1:], "bIZX")
}

func (s *Screen) startEmulator() {
	if s.spare != nil {
		s.emulator, s.spare = s.spare, nil
		s.draw([]byte("\x18\x1bc")) // cancel any sequence under way, and reset
		return
	}
	emulator := vt.NewEmulator(columns, rows)
	emulator.SetScrollbackSize(1)
	s.emulator = emulator
	// Its Write blocks on a query until the answer is read.
	go func() {
		answer := make([]byte, 256)
		for {
			n, err := emulator.Read(answer)
			if err != nil {
				return
			}
			s.answer(answer[:n])
		}
	}()
}

func (s *Screen) stopEmulator() {
	s.emulator, s.spare = nil, s.emulator
	if s.spareTimer == nil {
		s.spareTimer = time.AfterFunc(keepSpare, s.dropSpare)
	}
	s.spareTimer.Reset(keepSpare)
}

func (s *Screen) dropSpare() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spare == nil {
		return
	}
	// Closing the pipe ends the reader; the emulator's own Close would race with it.
	if pipe, ok := s.spare.InputPipe().(io.Closer); ok {
		pipe.Close()
	}
	s.spare = nil
}

func (s *Screen) draw(data []byte) {
	// Odd sequences can panic the emulator, which costs a redraw and must not cost the daemon.
	defer func() { _ = recover() }()
	_, _ = s.emulator.Write(data)
}

func (s *Screen) freeze() {
	defer s.dropSpare()
	text := s.Render()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.emulator != nil {
		s.frozen = text
		s.stopEmulator()
	}
}

// Render returns the alternate screen as text, or nothing while it is not in use.
func (s *Screen) Render() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.emulator == nil {
		return s.frozen
	}
	return strings.TrimRight(s.emulator.String(), "\n") + "\n"
}

// Text turns the raw output at an offset into text, without what was drawn on the alternate
// screen, which makes sense only rendered.
func (s *Screen) Text(raw []byte, offset int64) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := make([]byte, 0, len(raw))
	at, size := int64(0), int64(len(raw))
	for _, drawing := range s.drawings {
		kept = append(kept, raw[at:max(at, min(size, drawing.from-offset))]...)
		at = max(at, min(size, drawing.to-offset))
	}
	return escape.Clean(append(kept, raw[at:]...), true)
}

func (s *Screen) applicationKeys() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.application
}
