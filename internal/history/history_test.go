package history

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"termux-mcp/internal/test/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T, budget int64) *Store {
	s := Open(Options{Dir: t.TempDir() + "/undo", Bytes: budget})
	s.OnWarning(func(err error) { t.Errorf("warning: %v", err) })
	t.Cleanup(s.Close)
	return s
}

// keep adds a step that keeps so many bytes, and returns it.
func keep(t *testing.T, j *Journal, do Action, size int64) Step {
	t.Helper()
	step := Step{Do: do, Path: "/a b\xff", Bytes: size}
	if size > 0 {
		slot, err := j.CopySlot("/a")
		must(t, err)
		must(t, os.WriteFile(slot, nil, 0o600))
		must(t, os.Truncate(slot, size))
		step.Kept = Path(slot)
	}
	must(t, j.Add(&step))
	return step
}

func add(t *testing.T, s *Store, c Change, size int64) string {
	t.Helper()
	if c.Op != OpCommand {
		c.Steps = 1
	}
	j, err := s.Begin(c)
	must(t, err)
	keep(t, j, Put, size)
	must(t, j.Close())
	s.Trim()
	return j.ID
}

func ids(s *Store) (all []string) {
	for c := range s.Newest("") {
		all = slices.Insert(all, 0, c.ID)
	}
	return all
}

func lists(t *testing.T, s *Store, want ...string) {
	t.Helper()
	if got := ids(s); !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestAnOpenChangeIsSeenByOthersAndOutlastsItsWriter(t *testing.T) {
	s := newStore(t, 1<<20)
	other := Open(s.Options)
	j, err := s.Begin(Change{Op: OpCommand, Command: "rm a", Retention: Command})
	must(t, err)
	lists(t, other)
	must(t, j.Add(&Step{Do: Put, Path: "/temporary"}))
	keep(t, j, Remove, 1)
	failed := keep(t, j, Remove, 1)
	j.Void(failed)
	keep(t, j, Put, 1)
	lists(t, other, j.ID)
	if _, err := other.Reopen(j.ID); !errors.Is(err, ErrInUse) || exists(string(failed.Kept)) {
		t.Fatal(err)
	}
	_, err = j.file.WriteString(`{"n":3,"do":"rem`)
	must(t, errors.Join(err, j.file.Close()))

	next, err := other.Reopen(j.ID)
	must(t, err)
	last := keep(t, next, Remove, 1)
	must(t, next.Close())
	r, err := s.Read(j.ID)
	must(t, err)
	if r.Counts != (Counts{Deleted: 2, Replaced: 1, Created: 1}) || len(r.Steps) != 4 || r.Steps[3] != last || r.End.IsZero() || r.Path != "/a b\xff" {
		t.Fatalf("%+v", r)
	}
}

func TestTheClientThatHoldsTheMostLosesItsOldest(t *testing.T) {
	s := newStore(t, 100<<10)
	edit, move := add(t, s, Change{}, 20<<10), add(t, s, Change{Client: "greedy"}, 0)
	deleted := add(t, s, Change{Client: "greedy", Retention: Deleted}, 1<<20)
	var last string
	for range 5 {
		last = add(t, s, Change{Client: "greedy"}, 90<<10)
	}
	lists(t, s, edit, move, deleted, last)
	second := add(t, s, Change{}, 20<<10)
	lists(t, s, edit, move, deleted, second)
	if _, err := s.Get(last); !errors.Is(err, ErrUnknown) || !strings.Contains(err.Error(), "dropped") || exists(s.HomeTrash()+"/"+last) {
		t.Fatal(err)
	}
}

func TestWhatCommandsDisplaceHasALimitOfItsOwn(t *testing.T) {
	s := newStore(t, 1<<20)
	edit, command := add(t, s, Change{}, 1), Change{Op: OpCommand, Retention: Command}
	add(t, s, command, 1<<30)
	second, third := add(t, s, command, 1<<30), add(t, s, command, 1<<30)
	lists(t, s, edit, second, third)
}

func TestOnlyWhatIsOnAFullDiskGivesWay(t *testing.T) {
	card, err := os.MkdirTemp("/dev/shm", "history")
	if err != nil || sameDisk(card, os.TempDir()) {
		testenv.Missing(t, "/dev/shm is not a second file system")
	}
	defer os.RemoveAll(card)
	s, command := newStore(t, 1<<20), Change{Op: OpCommand, Retention: Command}
	atHome := add(t, s, command, 1)
	j, err := s.Begin(command)
	must(t, err)
	slot, err := j.Slot(card + "/photo")
	must(t, errors.Join(err, os.WriteFile(slot, nil, 0o600), j.Add(&Step{Do: Remove, Path: "/photo", Kept: Path(slot), Bytes: 1}), j.Close()))
	const more = 1 << 60 // than any disk has
	s.MakeRoom("/proc", more)
	lists(t, s, atHome, j.ID)
	s.MakeRoom(s.Dir, more)
	lists(t, s, j.ID)
	s.MakeRoom(card, more)
	lists(t, s)
}

func TestABatchThatOutgrowsTheBudgetStaysInTheTrashAlsoWithANewIndex(t *testing.T) {
	s := newStore(t, 100<<10)
	var batch Batch
	for range 2 {
		j, err := s.Begin(Change{Steps: 1})
		must(t, err)
		batch.Join(j, []*Step{new(keep(t, j, Put, 60<<10))})
	}
	must(t, os.Remove(s.Dir+"/index"))
	lists(t, s, batch.ID, add(t, s, Change{}, 1))
}

func TestTheIndexIsRebuiltFromTheJournals(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"missing": os.Remove,
		"behind":  func(path string) error { return os.Truncate(path, 3*rowSize) },
		"torn":    func(path string) error { return os.Truncate(path, 3*rowSize+5) },
		"zeros":   func(path string) error { return os.Truncate(path, 20*rowSize) },
		"nonsense": func(path string) error {
			return os.WriteFile(path, []byte(strings.Repeat("\xfe", int(4*rowSize))), 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t, 1<<20)
			want := []string{add(t, s, Change{}, 1), add(t, s, Change{Retention: Deleted}, 8<<10), add(t, s, Change{}, 0)}
			must(t, damage(s.Dir+"/index"))
			must(t, os.Rename(s.Dir, s.Dir+"-moved"))
			s = Open(Options{Dir: s.Dir + "-moved", Bytes: 1 << 20})
			defer s.Close()
			s.Reconcile()
			lists(t, s, append(want, add(t, s, Change{}, 1))...)
			if size, err := s.TrashSize(t.Context()); size != 8<<10 {
				t.Fatal(size, err)
			}
		})
	}
}

func TestTheIndexStaysSmallAndUsesNoNumberTwice(t *testing.T) {
	s := newStore(t, 8<<10)
	other, last := Open(s.Options), ""
	for i := range 500 {
		last = add(t, []*Store{s, other}[i%2], Change{}, 1)
	}
	info, err := os.Stat(s.Dir + "/index")
	if err != nil || info.Size() > 1100*rowSize || Number(last) != 500 || len(ids(s)) != 2 {
		t.Fatal(info.Size(), last, ids(s), err)
	}
}

func TestTheTrashOutlastsAJumpOfTheClockByADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t, 1<<20)
		id := add(t, s, Change{Retention: Deleted}, 1)
		s.CheckExpiry()
		s.Close()
		time.Sleep(8 * 24 * time.Hour)
		s = Open(s.Options)
		defer s.Close()
		s.CheckExpiry()
		time.Sleep(23 * time.Hour)
		lists(t, s, id)
		time.Sleep(2 * time.Hour)
		lists(t, s)
	})
}

func TestAProcessWithOtherSettingsDoesNotShortenAStayInTheTrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		s := newStore(t, 1<<20)
		id := add(t, Open(Options{Dir: s.Dir, Bytes: s.Bytes, For: 30 * day}), Change{Retention: Deleted}, 1)
		s.CheckExpiry()
		time.Sleep(30*day - time.Minute)
		lists(t, s, id)
		time.Sleep(2 * time.Minute)
		lists(t, s)
	})
}

func TestSinceIsReadAsPeopleTypeIt(t *testing.T) {
	now := time.Date(2026, 5, 2, 12, 0, 0, 0, time.FixedZone("", 7200))
	for text, ago := range map[string]string{
		"1h": "1h", " 90m ": "90m", "1h30m": "90m", "2 days ago": "48h", "1.5H": "90m", "45s": "45s", "1w": "168h", "10 min": "10m",
		"11:30": "30m", "9:05": "2h55m", "14:00": "22h", "11am": "1h", "2026-05-02": "12h", "2026-05-01 12:00": "24h",
		"2026-05-02T09:00:00Z": "1h",
	} {
		want, _ := time.ParseDuration(ago)
		if since, err := ParseSince(text, now); err != nil || now.Sub(since.Time) != want {
			t.Errorf("%q: %v, %v", text, since, err)
		}
	}
	if since, _ := ParseSince("12-k3xq", now); since.ID != "12-k3xq" {
		t.Error(since)
	}
	for _, text := range []string{"", "5", "-1h", "lunch", "25:00", "3 months", "5ms"} {
		if _, err := ParseSince(text, now); err == nil || !strings.Contains(err.Error(), "90m") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
