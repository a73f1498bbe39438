package terminal

import (
	"strings"
	"testing"
)

func TestEmulatorExistsOnlyOnTheAlternateScreen(t *testing.T) {
	const enter, leave = "before\r\n\x1b[?1049h\x1b[2;3H日本", "\x1b[?1049lafter\r\n"
	s := &Screen{answer: func([]byte) {}}
	// Byte by byte, so that every sequence and character is split.
	feed := func(text string) {
		for _, c := range []byte(text) {
			s.Feed([]byte{c})
		}
	}
	if feed(enter[:8]); s.emulator != nil {
		t.Fatal("plain output started an emulator")
	}
	if feed(enter[8:]); s.Render() != "\n  日本\n" {
		t.Errorf("screen %q", s.Render())
	}
	if feed(leave); s.emulator != nil || s.Render() != "" {
		t.Error("the emulator outlived the alternate screen")
	}
	if got := s.Text([]byte(enter + leave)[2:], 2); string(got) != "fore\nafter\n" {
		t.Errorf("text %q", got)
	}
}

func TestCursorQueryIsAnsweredOnBothScreens(t *testing.T) {
	answers := make(chan string, 1)
	s := &Screen{answer: func(answer []byte) { answers <- string(answer) }}
	defer s.freeze()
	for _, c := range [][2]string{{"\x1b[6n", "\x1b[1;1R"}, {"\x1b[?1049h\x1b[5;7H\x1b[6n", "\x1b[5;7R"}} {
		s.Feed([]byte(c[0]))
		if got := <-answers; got != c[1] {
			t.Errorf("%q: got %q", c[0], got)
		}
	}
}

func TestNoCountStallsTheEmulator(t *testing.T) {
	s := &Screen{answer: func([]byte) {}}
	defer s.freeze()
	s.Feed([]byte("\x1b[?1049h"))
	for final := '@'; final <= '~'; final++ {
		s.Feed([]byte("x\x1b[2000000000" + string(final) + "\x1b[1;2000000000" + string(final)))
	}
	if s.Feed([]byte("\x1b[r\x1b[2J\x1b[Hx\x1b[3b")); s.Render() != "xxxx\n" {
		t.Errorf("screen %q", s.Render())
	}
}

func TestKeys(t *testing.T) {
	for name, want := range map[string]string{
		"Enter": "\r", "ctrl-c": "\x03", "Ctrl+D": "\x04", "^[": "\x1b", "ArrowUp": "\x1bOA", "page_down": "\x1b[6~", "Y": "Y", "alt-f": "\x1bf",
	} {
		if got, err := key(name, true); err != nil || got != want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if _, err := key("ctrl-", false); err == nil {
		t.Error("took half a name for a key")
	}
}

func TestVisitsToTheAlternateScreenShareAnEmulatorButNoText(t *testing.T) {
	s := &Screen{answer: func([]byte) {}}
	defer s.freeze()
	s.Feed([]byte("\x1b[?1049h\x1b[5;9r\x1b[7;3Hfirst\x1b(0"))
	first := s.emulator
	s.Feed([]byte(strings.Repeat("\x1b[?1049l\x1b[?1049hx", 20) + "\x1b[?1049l\x1b[?1049hlast"))
	if got := s.Render(); got != "last\n" || s.emulator != first {
		t.Errorf("got %q, in a new emulator: %v", got, s.emulator != first)
	}
}
