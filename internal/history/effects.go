package history

import "iter"

// maxNamed is how many paths of each kind Effects names.
const maxNamed = 20

// Effects are what an undo does, all steps taken together.
type Effects struct {
	Changes                      int // how many it takes back
	Restored, MovedBack, Removed Paths
	Changed                      Paths // they have changed since, so it needs force
	Lost                         Paths // they cannot come back
}

// Paths counts paths, and names the first.
type Paths struct {
	Count int
	First []string
}

// Add counts one more.
func (p *Paths) Add(path string) {
	if p.Count++; p.Count <= maxNamed {
		p.First = append(p.First, path)
	}
}

// All yields each kind of path with its name, the obstacles first.
func (e Effects) All() iter.Seq2[string, Paths] {
	return func(yield func(string, Paths) bool) {
		_ = yield("changed", e.Changed) && yield("lost", e.Lost) &&
			yield("restored", e.Restored) && yield("moved back", e.MovedBack) && yield("removed", e.Removed)
	}
}

// Paths is how many paths it changes.
func (e Effects) Paths() int { return e.Restored.Count + e.MovedBack.Count + e.Removed.Count }

// First is one of them, or empty.
func (e Effects) First() string {
	for _, paths := range []Paths{e.MovedBack, e.Restored, e.Removed} {
		if paths.Count > 0 {
			return paths.First[0]
		}
	}
	return ""
}
