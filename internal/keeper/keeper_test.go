package keeper

import (
	"os"
	"testing"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/keeper/store"
)

// The rest of this package is tested through package session and end to end, with real keeper processes.

func TestAnIdleKeeperEndsAndTheNextCommandGetsAnother(t *testing.T) {
	dir := t.TempDir()
	sessions := store.Open(store.Options{Dir: dir, MaxSessions: 9, MaxOutput: 99, MaxSpool: 999})
	c := NewClient(Folder(dir), proc.Spawner{}, Options{Program: []string{os.DevNull}}, func(error) {})
	defer c.Close()
	for range 2 {
		entry := sessions.Add()
		job, err := c.Start(entry, Spec{ID: entry.ID, Argv: Words{"/bin/sh", "-c", "exit 3"}, SessionDir: Raw(dir)}, nil)
		if err != nil {
			t.Fatal(err)
		}
		link := c.current()
		job.Follow(Events{Output: func() {}, Exited: func() {}, Ending: func() {}})
		if code := entry.State().ExitCode; code == nil || *code != 3 {
			t.Errorf("got %+v", entry.State())
		}
		if !waitFor(link.gone, time.Minute/2) {
			t.Fatal("the keeper lives on")
		}
	}
}

func TestAKeeperThatIsEndingTakesNoConnection(t *testing.T) {
	if !canKeep {
		t.Skip("this system has no keeper process")
	}
	folder := Folder(t.TempDir())
	socket, err := folder.listen()
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	k := newKeeper(Options{}, folder, false)
	listener, err := k.listenOn(socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	k.locked(k.endIfIdle)
	if c, err := folder.dial(); err == nil {
		c.Close()
		t.Error("a daemon could connect, and would not have started the next keeper")
	}
}
