package undo

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"termux-mcp/fileops/tree"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// add records a change, and lets keep put something into the store for it.
func add(t *testing.T, s *Store, c Change, keep func(r *Record)) string {
	t.Helper()
	w := s.Work()
	defer w.Close()
	r, err := w.Begin(c)
	must(t, err)
	defer r.Close()
	if keep != nil {
		keep(r)
	}
	return r.ID
}

func ids(s *Store) (all []string) {
	for c := range s.Newest() {
		all = append(all, c.ID)
	}
	return all
}

func TestAChangeWithoutStepsIsKeptHeldAndUndoneAsBefore(t *testing.T) {
	s := NewStore(t.TempDir(), 1<<20)
	id := add(t, s, Change{Op: "write", Path: "/a b\xff", Kept: true}, func(r *Record) {
		must(t, os.WriteFile(r.KeptPath(), []byte("old"), 0o600))
		r.After = "later"
		must(t, r.Save())
	})
	r, err := s.Hold(id)
	must(t, err)
	if _, err := s.Hold(id); err == nil || r.Path != "/a b\xff" || r.After != "later" || !s.Whole(r.Change) {
		t.Fatal(r.Change, err)
	}
	r.Undone()
	if _, err := s.Get(id); !errors.Is(err, ErrUndone) || tree.Sum(r.KeptPath()) != "" || len(ids(s)) > 0 {
		t.Fatal(err)
	}
}

func TestStepsComeBackAsLastSavedAlsoFromAMovedFolder(t *testing.T) {
	dir := t.TempDir()
	s := NewStore(dir+"/first", 1<<20)
	id := add(t, s, Change{Op: "edit", Path: "/a", Steps: 2}, func(r *Record) {
		must(t, r.SaveSteps(Step{N: 0, Do: Put, Path: "/a"}, Step{N: 1, Do: Put, Path: "/b", Kept: Path(r.KeptPath())}))
		must(t, r.SaveSteps(Step{N: 0, Do: Put, Path: "/a", After: "again"}))
	})
	cut := add(t, s, Change{Op: "edit", Path: "/a", Steps: 2}, func(r *Record) { must(t, r.SaveSteps(Step{Do: Put, Path: "/a"})) })
	must(t, os.Rename(dir+"/first", dir+"/second"))
	s = NewStore(dir+"/second", 1<<20)
	c, _ := s.Get(id)
	steps, err := s.Steps(c)
	if err != nil || len(steps) != 2 || steps[0].After != "again" || steps[1].Kept != Path(dir+"/second/changes/1.kept") {
		t.Fatal(steps, err)
	}
	c, _ = s.Get(cut)
	if _, err := s.Steps(c); !errors.Is(err, ErrUnknown) {
		t.Fatal("a record that was cut short was taken as whole")
	}
}

func TestTheOldestGoFirstButNoneThatIsInUseOrInTheTrash(t *testing.T) {
	s := NewStore(t.TempDir(), 3*tree.Block)
	trashed := add(t, s, Change{Op: "delete", Path: "/a", Trash: true}, nil)
	first := add(t, s, Change{Op: "write", Path: "/a", Bytes: tree.Block}, nil)
	held, err := s.Hold(first)
	must(t, err)
	var later []string
	for range 5 {
		later = slices.Insert(later, 0, add(t, s, Change{Op: "write", Path: "/a", Bytes: tree.Block}, nil))
	}
	if !slices.Contains(ids(s), first) {
		t.Fatal("a change that was in use was dropped")
	}
	held.Close()
	last := add(t, s, Change{Op: "write", Path: "/a", Bytes: tree.Block}, nil)
	if want := []string{last, later[0], later[1], trashed}; !slices.Equal(ids(s), want) {
		t.Fatal(ids(s), want)
	}
	if _, err := s.Get(first); !errors.Is(err, ErrUnknown) || !strings.Contains(err.Error(), "dropped") {
		t.Fatal(err)
	}
	_, err = s.Expire(t.Context(), time.Now())
	if err != nil || slices.Contains(ids(s), trashed) {
		t.Fatal(ids(s), err)
	}
}

func TestTheNextStartFinishesACleanUp(t *testing.T) {
	s := NewStore(t.TempDir(), 1<<20)
	must(t, os.MkdirAll(s.Dir()+"/dropped/left/over", 0o700))
	s.Sweep()
	s.Wait()
	if tree.Sum(s.Dir()+"/dropped/left") != "" {
		t.Error("it stayed")
	}
}
