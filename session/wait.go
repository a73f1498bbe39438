package session

import (
	"bytes"
	"context"
	"regexp"
	"time"

	"termux-mcp/internal/keeper"
	"termux-mcp/session/internal/match"
)

const (
	// quietAfter is the silence after which a program on a terminal is taken to wait for input.
	quietAfter = 400 * time.Millisecond
	// silentAfter is the same for one that has printed nothing since it was started or typed at.
	silentAfter = 2 * time.Second

	// lastScan is how long Until may take over the output that is there when the wait runs out.
	lastScan = 250 * time.Millisecond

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
func (r Reader) wait(call context.Context, w Wait, prompted bool) (matched bool) {
	s, began := r.session, time.Now()
	waiting, cancel := context.WithTimeout(call, w.For)
	defer cancel()
	scanning, cancel := context.WithTimeout(call, w.For+lastScan)
	defer cancel()

	var shellExited chan struct{}
	s.locked(func() { shellExited = s.shellExited })
	s.replying.Lock()
	state, exitShown := s.entry.State(), s.exitShown[r.caller.Name]
	s.replying.Unlock()
	shown := state.Position(r.caller.Name)
	scanned := shown
	switch {
	case w.Until != nil && (state.Service == "" || !prompted): // a service that fails as it starts will never match
		shellExited = nil
	case state.Running && state.ExitCode != nil && exitShown <= state.Restarts && w.Until == nil:
		return false
	}
	for {
		var more chan struct{}
		var last time.Time
		var quiet <-chan time.Time
		over := keeper.IsClosed(s.done) || waiting.Err() != nil
		if w.Until != nil || s.terminal != nil {
			more, last = s.nextOutput()
		}
		switch {
		case w.Until != nil:
			if s.scan(scanning, w.Until, shown, &scanned) {
				return true
			}
		case s.terminal == nil:
		case prompted && last.Before(began):
			quiet = time.After(time.Until(began.Add(silentAfter)))
		case s.Output(Stdout).Total() > shown[Stdout]:
			quiet = time.After(time.Until(last.Add(quietAfter)))
		}
		if over {
			return false
		}
		select {
		case <-more:
		case <-s.done:
		case <-waiting.Done():
		case <-shellExited:
			return false
		case <-quiet:
			if !s.isEnding() {
				return false
			}
			time.Sleep(quietAfter / 4) // it is being killed, and its end is the better reply
		}
	}
}

func (s *Session) isEnding() bool {
	record := s.Record()
	return !record.Running || record.EndedBy != ""
}

// nextOutput returns a channel that closes at the next output, and the time of the last.
func (s *Session) nextOutput() (more chan struct{}, last time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.moreOutput == nil {
		s.moreOutput = make(chan struct{})
	}
	return s.moreOutput, s.lastOutput
}

// scan looks for the pattern in the output from scanned on, and moves scanned forward. It gives up when ctx ends.
func (s *Session) scan(ctx context.Context, pattern *regexp.Regexp, shown [2]int64, scanned *[2]int64) bool {
	matches := func(text []byte) bool {
		at, _ := match.First(ctx, pattern, text)
		if at < 0 && bytes.Contains(text, []byte("\r\n")) { // $ matches only before \n
			at, _ = match.First(ctx, pattern, bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
		}
		return at >= 0
	}
	for stream, buffer := range s.entry.Output {
		for ctx.Err() == nil {
			page, err := buffer.Page(scanned[stream], untilChunk)
			if err != nil || len(page.Data) == 0 {
				break
			}
			if matches(s.text(page.Data, page.Offset)) {
				return true
			}
			if page.Dropped > 0 && page.Next == page.GapAt {
				scanned[stream] = page.Next
				continue
			}
			scanned[stream] = page.Offset + int64(overlapStart(page.Data))
			if len(page.Data) < untilChunk/2 {
				break
			}
		}
	}
	// An unchanged screen was in the previous reply.
	if s.terminal == nil || s.Output(Stdout).Total() == shown[Stdout] {
		return false
	}
	screen := s.terminal.Render()
	return screen != "" && matches([]byte(screen))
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
