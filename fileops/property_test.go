package fileops

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"termux-mcp/fileops/tree"
	"termux-mcp/internal/history"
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
	seeds := uint64(cmp.Or(*moreSeeds, 3))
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
		if made[kind] == 0 && !testing.Short() {
			t.Errorf("no %s was made: %v", kind, made)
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

// dated is a snapshot with the times of files and links. A folder's own time follows what happens in it.
func (p player) dated() map[string]string {
	all := snapshot(p.t, p.dir, p.far)
	for path, description := range all {
		if description[0] != 'd' {
			all[path] = fmt.Sprint(p.stat(path).ModTime().UnixNano(), " ", description)
		}
	}
	return all
}

func (p player) is(want map[string]string, when string) {
	p.t.Helper()
	got := p.dated()
	for _, path := range slices.Concat(slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got))) {
		if got[path] != want[path] {
			p.t.Fatalf("%s, %s is %.100q, want %.100q", when, path, got[path], want[path])
		}
	}
}

// A point is a change with the tree as it was before it.
type point struct {
	id     string
	before map[string]string
}

// goBack goes back to a point, redoes that, and half of the time goes back again, so that later turns meet all of these.
func (p player) goBack(to point) (made bool) {
	now, options := p.dated(), UndoOptions{Since: history.Since{ID: to.id}, DryRun: true}
	preview, err := p.Undo(p.t.Context(), options)
	must(p.t, err)
	p.is(now, "after a preview")
	options.DryRun = false
	undone, err := p.Undo(p.t.Context(), options)
	must(p.t, err)
	p.is(to.before, "back at "+to.id)
	if !reflect.DeepEqual(preview.Effects, undone.Effects) {
		p.t.Fatalf("the preview said %+v, and the undo %+v", preview.Effects, undone.Effects)
	}
	if undone.Already {
		return false
	}
	redone, err := p.undo(undone.ChangeID, false)
	must(p.t, err)
	p.is(now, "after the redo of "+undone.ChangeID)
	if p.rng.IntN(2) == 0 {
		p.takeBack(redone.ChangeID)
		p.is(to.before, "back again at "+to.id)
	}
	return true
}

func TestGoingBackToAnyPointGivesTheTreeAsItWasAndCanBeRedone(t *testing.T) {
	t.Parallel()
	seeds, returns := uint64(cmp.Or(*moreSeeds, 4)), 0
	if testing.Short() {
		seeds = 2
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			far := tempDir(t, "")
			p := player{bedIn(t, otherDevice(t), otherDevice(t), 256<<20), rand.New(rand.NewPCG(seed, 22)), far, false}
			for i, path := range []string{p.put("a/a", "one\n"), p.put("a/b/c", "one two\n"), p.put(far+"/b", "one far\n"), p.put("d", "one")} {
				must(t, os.Chmod(path, []os.FileMode{0o755, 0o600, 0o640, 0o644}[i]))
				must(t, os.Chtimes(path, time.Time{}, time.Unix(1e9+int64(i), 5)))
			}
			must(t, os.Chmod(p.at("a/b"), 0o750))
			p.link("c", "a/a")
			var points []point
			for i := range 60 {
				before := p.dated()
				newest, _, _ := p.Changes(1)
				switch choice := p.rng.IntN(20); {
				case choice == 0:
					_ = p.MakeDir(p.pick())
				case i%20 == 19 && len(points) > 0:
					if p.goBack(points[p.rng.IntN(len(points))]) {
						returns++
					}
					continue
				default:
					_, _, _ = p.play(i)
				}
				if changes, _, _ := p.Changes(1); len(changes) > 0 && (len(newest) == 0 || changes[0].Time.After(newest[0].Time)) {
					points = append(points, point{changes[0].ID, before})
				}
			}
		})
	}
	if returns == 0 {
		t.Errorf("it went back only %d times", returns)
	}
}

var moreSeeds = flag.Int("seeds", 0, "how many seeds the two tests of random changes try")
