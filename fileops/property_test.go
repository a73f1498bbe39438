package fileops

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"termux-mcp/fileops/tree"
)

// A player makes random changes in two folders on different file systems.
type player struct {
	*bed
	rng *rand.Rand
	far string
	// forces says that some undos go ahead although the files have changed since.
	forces bool
}

func (p player) pick() string {
	path := []string{p.dir, p.dir, p.far}[p.rng.IntN(3)]
	for range 1 + p.rng.IntN(2) {
		path += "/" + string(rune('a'+p.rng.IntN(4)))
	}
	return path
}

// existing picks up to three paths at which something is.
func (p player) existing() (paths []string) {
	for try := 0; try < 8 && len(paths) < 3; try++ {
		path := p.pick()
		if tree.Sum(path) != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// play tries one change, and says what kind it was.
func (p player) play(number int) (kind string, result Result, err error) {
	ctx, text := p.t.Context(), fmt.Sprint("one ", number, "\n")
	switch choice := p.rng.IntN(16); choice {
	case 0, 1, 2, 3, 4:
		if choice == 4 && p.rng.IntN(12) == 0 { // Large files are kept, compared and brought back in other ways.
			text += strings.Repeat("x", tree.Small)
		}
		written, err := p.Write(ctx, p.pick(), text, WriteOptions{Append: choice == 0})
		return "write", written.Result, err
	case 5, 6:
		var edits []FileEdit
		for _, path := range p.existing() {
			edits = append(edits, FileEdit{path, Edit{"one", text, true}})
		}
		edited, err := p.editAll(edits...)
		return "edit", edited.Result, err
	case 7:
		result, err = p.copy(p.pick(), p.pick(), true)
	case 8:
		result, err = p.move(p.pick(), p.pick(), true)
	case 9:
		result, err = p.CopyAll(ctx, p.existing(), p.pick(), TransferOptions{true})
	case 10:
		result, err = p.MoveAll(ctx, p.existing(), p.pick(), TransferOptions{true})
	case 11:
		result, err = p.deleteAll(p.existing())
		return "delete", result, err
	default:
		changes, _, _ := p.Changes(4)
		if len(changes) == 0 {
			return "", result, ErrNoChange
		}
		undone, err := p.undo(changes[p.rng.IntN(len(changes))].ID, p.forces && choice == 12)
		return "undo of " + undone.Undone.Op, undone.Result, err
	}
	return "transfer", result, err
}

// files is a snapshot without folders: an undo removes the empty ones that a change had made, but a redo does not make them all.
func (p player) files() map[string]string {
	all := snapshot(p.t, p.dir, p.far)
	maps.DeleteFunc(all, func(_, description string) bool { return description[0] == 'd' })
	return all
}

// Each change, be it an undo or a redo, is taken back in turn, and must give the very files that there were before it.
func TestEveryVersionThatEverExistedCanBeGotBack(t *testing.T) {
	t.Parallel()
	seeds := uint64(8)
	if testing.Short() {
		seeds = 1
	}
	made := map[string]int{}
	for seed := range seeds {
		far := otherDevice(t)
		p := player{bedIn(t, tempDir(t, ""), tempDir(t, ""), 256<<20), rand.New(rand.NewPCG(seed, 14)), far, seed%2 == 1}
		p.put("a/a", "one\n")
		p.put(far+"/b", "one far\n")
		p.link("c", "a/a")
		p.rewind(p.playAll(100, made))
	}
	for _, kind := range []string{"write", "edit", "transfer", "delete", "undo of write", "undo of undo", "undo of redo", "undo of move"} {
		if made[kind] < 3 && !testing.Short() {
			t.Errorf("too few of %s: %v", kind, made)
		}
	}
}

// A turn is a change that was made, with the files as they were before it.
type turn struct {
	id, undoes string
	before     map[string]string
}

func (p player) playAll(count int, made map[string]int) (turns []turn) {
	now := p.files()
	for i := range count {
		before := now
		kind, result, err := p.play(i)
		now = p.files()
		if err != nil || result.ChangeID == "" {
			if !maps.Equal(before, now) {
				p.t.Fatalf("turn %d: files changed with no way back: %+v, %v", i, result, err)
			}
			continue
		}
		made[kind]++
		c, err := p.store.Get(result.ChangeID)
		must(p.t, err)
		turns = append(turns, turn{c.ID, c.Undoes, before})
	}
	return turns
}

func (p player) rewind(turns []turn) {
	// A change that was undone has been redone by the time of its turn, and lives on under the id of that redo.
	redoneAs := map[string]string{}
	for _, turn := range slices.Backward(turns) {
		undone, err := p.undo(cmp.Or(redoneAs[turn.id], turn.id), p.forces)
		must(p.t, err)
		redoneAs[turn.undoes] = undone.ChangeID
		now := p.files()
		for path, want := range turn.before {
			if now[path] != want {
				p.t.Fatalf("undoing %v left %s as %.80q, want %.80q", undone.Undone, path, now[path], want)
			}
		}
		// A forced undo passes over a path that is gone already, so a redo and its undo do too.
		if !p.forces && len(now) != len(turn.before) {
			p.t.Fatalf("undoing %v left files that were not there before", undone.Undone)
		}
	}
}
