package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func open(t *testing.T, dir string) *Store {
	s := Open(Options{
		Dir: dir, MaxSessions: 2, MaxOutput: 1000, MaxSpool: 2500, Warn: func(err error) { t.Error(err) }, Removed: func(string) {},
	})
	t.Cleanup(s.Release)
	return s
}

func begin(s *Store, command, output string) *Entry {
	e := s.Add()
	e.Update(func(state *State) { state.Command, state.Started, state.Running = command, time.Now(), true })
	e.Append(0, []byte(output))
	return e
}

func finished(s *Store, queue Queue, command, output string) *Entry {
	e := begin(s, command, output)
	e.Finish(func(state *State) { state.ExitCode = new(7) })
	e.Enqueue(queue)
	return e
}

// expect checks the commands that are in memory and on disk.
func expect(t *testing.T, s *Store, want string) {
	t.Helper()
	var inMemory, onDisk []string
	for _, e := range s.Entries() {
		inMemory = append(inMemory, e.State().Command)
	}
	for _, state := range Read(s.opts.Dir, s.opts.Warn) {
		onDisk = append(onDisk, state.Command)
	}
	for _, commands := range [][]string{inMemory, onDisk} {
		if got := strings.Join(slices.Sorted(slices.Values(commands)), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// kept returns the output without its gap, and the size of that.
func kept(t *testing.T, e *Entry) (text string, dropped int64) {
	t.Helper()
	for offset := int64(0); offset < e.Output[0].Total(); {
		page, err := e.Output[0].Page(offset, 1<<20)
		if err != nil {
			t.Fatal(err)
		}
		text, dropped, offset = text+string(page.Data), page.Dropped, page.Next
	}
	return text, dropped
}

func TestWhatIsUnreadIsHeldAndEntersTheRingOnceTold(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	id := finished(s, Unseen, "job", "").ID
	for _, command := range []string{"a", "b", "c"} {
		finished(s, Seen, command, "")
	}
	s = open(t, dir)
	expect(t, s, "b c job")
	s.entries[id].MarkRead()
	expect(t, s, "c job")
	s = open(t, dir)
	finished(s, Seen, "d", "")
	expect(t, s, "d job") // its place is by when it was read
}

func TestOneHeldTooManyGoesToTheRing(t *testing.T) {
	s := open(t, t.TempDir())
	for _, command := range []string{"a", "b", "c", "d", "e"} {
		finished(s, Unseen, command, "")
	}
	expect(t, s, "b c d e")
}

func TestTheLastTenWholeRepliesStayForTenMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := open(t, dir)
		finished(s, Seen, "ring", "")
		for i := range 12 {
			finished(s, Recent, fmt.Sprintf("%x", i), "out").MarkRead()
			time.Sleep(time.Second)
		}
		expect(t, s, "2 3 4 5 6 7 8 9 a b ring")
		s.Release()
		s = open(t, dir)
		time.Sleep(keepRecent - 2500*time.Millisecond)
		expect(t, s, "a b ring")
		time.Sleep(time.Minute)
		expect(t, s, "ring")
	})
}

func TestDiskIsTakenFromTheReadFirstAndNeverCostsAnUnreadExitCode(t *testing.T) {
	s := open(t, t.TempDir())
	full := strings.Repeat("x", 1000)
	unseen := finished(s, Unseen, "held", full)
	finished(s, Seen, "read", full)
	begin(s, "one", full)
	expect(t, s, "held one")
	if text, _ := kept(t, unseen); text != full {
		t.Errorf("the unread output went first")
	}
	second := begin(s, "two", full)
	expect(t, s, "held one two")
	_, dropped := kept(t, unseen)
	if text, _ := kept(t, second); text != full || dropped != 1000 || *unseen.State().ExitCode != 7 {
		t.Errorf("%d bytes kept, %d dropped", len(text), dropped)
	}
}

func TestOutputGoesOnInTheNextProcess(t *testing.T) {
	head := strings.Repeat("h", 1000)
	for _, c := range []struct {
		before  string
		suspend bool
		want    string
		dropped int64
	}{
		{"a", false, "az", 0},
		{head + "tail", true, head + "tailz", 0},
		{head + "tail", false, head + "z", 4}, // a kill loses the tail, but not unnoticed
	} {
		dir := t.TempDir()
		e := begin(open(t, dir), "job", c.before)
		if c.suspend {
			e.Suspend()
		}
		e = open(t, dir).entries[e.ID]
		e.Append(0, []byte("z"))
		e.Finish(func(*State) {})
		if text, dropped := kept(t, open(t, dir).entries[e.ID]); text != c.want || dropped != c.dropped {
			t.Errorf("got %q with %d dropped, want %q with %d", text, dropped, c.want, c.dropped)
		}
	}
}

func TestARecordMayShrinkAndGrowPastAPage(t *testing.T) {
	s := open(t, t.TempDir())
	e := begin(s, "job", "")
	for _, size := range []int{2000, 1, 3 * pageSize, 1} {
		command := strings.Repeat("x", size)
		e.Update(func(state *State) { state.Command = command })
		expect(t, s, command)
	}
}

func TestADeletedFolderIsWrittenAgain(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "ring")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	s := open(t, dir)
	old, running := finished(s, Unseen, "old", "gone"), begin(s, "running", "before ")
	os.RemoveAll(dir)
	running.Append(0, []byte("after"))
	begin(s, "new", "")
	expect(t, s, "new old running")
	if page, err := old.Output[0].Page(0, 10); err != nil || !page.Deleted || page.Dropped != 4 {
		t.Errorf("got %+v, %v", page, err)
	}
	if text, _ := kept(t, open(t, dir).entries[running.ID]); text != "before after" {
		t.Errorf("got %q", text)
	}
}

func TestAReleasedStoreLeavesTheFolderAlone(t *testing.T) {
	s := open(t, t.TempDir())
	e := finished(s, Unseen, "job", "")
	s.Release()
	e.Update(func(state *State) { state.Command = "changed" })
	if got := Read(s.opts.Dir, s.opts.Warn)[0].Command; got != "job" {
		t.Errorf("got %q", got)
	}
}

func TestTheQueuesKeepTheNamesThatReleasesStored(t *testing.T) {
	for stored, want := range map[string]Queue{"": Seen, "held": Unseen, "recent": Recent} {
		dir, id := t.TempDir(), newID()
		record := fmt.Sprintf(`{"id":%q,"shelf":%q,"shelved":%q}`, id, stored, time.Now().Format(time.RFC3339))
		if err := os.WriteFile(filepath.Join(dir, id+".json"), []byte(record), 0o600); err != nil {
			t.Fatal(err)
		}
		if s := open(t, dir); len(s.queues[want]) != 1 {
			t.Errorf("%q is not in its queue: %v", stored, s.queues)
		}
	}
}
