package api

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	// gatherFor lets a burst of changes share one scan.
	gatherFor = 300 * time.Millisecond
	// maxScanned bounds the bytes of the paths in one scan, which travel to the app as a single argument.
	maxScanned = 16 << 10
	// restAfterSilence spares a phone without the app a hanging process for each change.
	restAfterSilence = 10 * time.Minute
)

// Gallery tells Android's media index about changed files. Until a scan, galleries and players do not show a new
// file on shared storage, and go on showing one that has moved.
type Gallery struct {
	Client *Client
	Shared func(path string) bool // whether a path is on shared storage

	mu       sync.Mutex
	pending  map[string]bool // nil while no scan is due or running
	resting  time.Time
	scanning sync.WaitGroup
}

// Changed has the paths scanned in the background, the ones that are gone too.
func (g *Gallery) Changed(paths []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, path := range paths {
		if !g.Shared(path) || time.Now().Before(g.resting) {
			continue
		}
		if g.pending == nil {
			g.pending = map[string]bool{}
			g.scanning.Go(g.scanPending)
		}
		g.pending[path] = true
	}
}

// Wait returns once no scan is due. A short-lived process calls it before it exits.
func (g *Gallery) Wait() { g.scanning.Wait() }

func (g *Gallery) scanPending() {
	for {
		time.Sleep(gatherFor)
		paths := g.take()
		if len(paths) == 0 {
			return
		}
		ctx, cancel := g.Client.withinWait(context.Background())
		_, err := g.Client.run(ctx, command{argv: append([]string{"termux-media-scan", "-r"}, g.shorten(paths)...)})
		cancel()
		if failure, ok := errors.AsType[*Error](err); ok && failure.Kind == NoApp {
			g.mu.Lock()
			g.resting = time.Now().Add(restAfterSilence)
			clear(g.pending)
			g.mu.Unlock()
		}
	}
}

func (g *Gallery) take() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	paths := slices.Collect(maps.Keys(g.pending))
	clear(g.pending)
	if len(paths) == 0 {
		g.pending = nil
	}
	return paths
}

// shorten replaces too many paths with their folders, which the scan goes through.
func (g *Gallery) shorten(paths []string) []string {
	for moved := true; ; {
		slices.Sort(paths)
		paths = slices.Compact(paths)
		size := 0
		for _, path := range paths {
			size += len(path) + 1
		}
		if size <= maxScanned || !moved {
			return paths
		}
		moved = false
		for i, path := range paths {
			if dir := filepath.Dir(path); dir != path && g.Shared(dir) {
				paths[i], moved = dir, true
			}
		}
	}
}
