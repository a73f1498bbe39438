package session

import (
	"context"
	"regexp"
	"time"
)

const (
	// quietAfter is the silence after which a program on a terminal is taken to wait for input.
	quietAfter = 400 * time.Millisecond
	// silentAfter is the same for one that has printed nothing since it was started or typed at.
	silentAfter = 2 * time.Second

	untilChunk   = 256 << 10
	untilOverlap = 4 << 10 // the longest match that is sure to be found across two reads
)

// Wait says what ends a wait, besides the end of the command.
type Wait struct {
	For   time.Duration
	Until *regexp.Regexp // matched against the text since the previous reply, and the screen
}

// wait blocks until the command ends, the shell exits, w says so or a terminal goes quiet.
// prompted says that the program has just been started or typed at.
func (s *Session) wait(ctx context.Context, w Wait, prompted bool) (matched bool) {
	ctx, cancel := context.WithTimeout(ctx, w.For)
	defer cancel()
	began := time.Now()
	var shown [2]int64
	detached := s.detached
	s.update(func() {
		if shown = s.record.Shown; s.exitShown || w.Until != nil {
			detached = nil
		}
	})
	scanned := shown
	for {
		var more chan struct{}
		var quiet <-chan time.Time
		over := closed(s.done) || ctx.Err() != nil
		if w.Until != nil || s.terminal != nil {
			var last time.Time
			more, last = s.watch()
			switch {
			case w.Until != nil:
				if s.scan(ctx, w.Until, shown, &scanned) {
					return true
				}
			case prompted && last.Before(began):
				quiet = time.After(time.Until(began.Add(silentAfter)))
			case s.output[Stdout].Total() > shown[Stdout]:
				quiet = time.After(time.Until(last.Add(quietAfter)))
			}
		}
		if over {
			return false
		}
		select {
		case <-more:
		case <-s.done:
		case <-ctx.Done():
		case <-detached:
			return false
		case <-quiet:
			if !s.isEnding() {
				return false
			}
			time.Sleep(linger) // it is being killed, and its end is the better reply
		}
	}
}

func (s *Session) isEnding() (ending bool) {
	s.update(func() { ending = s.ending })
	return ending
}

// watch returns a channel that closes at the next output, and the time of the last.
func (s *Session) watch() (more chan struct{}, last time.Time) {
	s.update(func() {
		if s.moreOutput == nil {
			s.moreOutput = make(chan struct{})
		}
		more, last = s.moreOutput, s.lastOutput
	})
	return more, last
}

// scan looks for the pattern in the output from scanned on, and moves scanned forward.
func (s *Session) scan(ctx context.Context, pattern *regexp.Regexp, shown [2]int64, scanned *[2]int64) bool {
	for stream, buffer := range s.output {
		for {
			page, err := buffer.Page(scanned[stream], untilChunk)
			if err != nil || len(page.Data) == 0 {
				break
			}
			if pattern.Match(s.text(page.Data, page.Offset)) {
				return true
			}
			if page.Dropped > 0 && page.Next == page.GapAt {
				scanned[stream] = page.Next
				continue
			}
			scanned[stream] = page.Offset + int64(overlapStart(page.Data))
			if len(page.Data) < untilChunk/2 || ctx.Err() != nil {
				break
			}
		}
	}
	// An unchanged screen was in the previous reply.
	if s.terminal == nil || s.output[Stdout].Total() == shown[Stdout] {
		return false
	}
	screen := s.terminal.Render()
	return screen != "" && pattern.MatchString(screen)
}

// overlapStart is where the next scan begins: at a line's start if there is one near,
// so that ^ keeps its meaning.
func overlapStart(data []byte) int {
	start := max(0, len(data)-untilOverlap)
	for i := start; i >= max(0, start-untilOverlap); i-- {
		if i == 0 || data[i-1] == '\n' {
			return i
		}
	}
	return start
}
