package api

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	// scanDelay lets a burst of changes share one scan.
	scanDelay = 300 * time.Millisecond
	// maxScanBytes bounds the bytes of the paths in one scan, which travel to the app as a single argument.
	maxScanBytes = 16 << 10
	// pauseWithoutApp spares a phone without the app a hanging process for each change.
	pauseWithoutApp = 10 * time.Minute
)

// Gallery tells Android's media index about changed files. Until a scan, galleries and players do not show a new
// file on shared storage, and go on showing one that has moved.
type Gallery struct {
	Client *Client
	Shared func(path string) bool // whether a path is on shared storage

	mu          sync.Mutex
	pending     map[string]bool // nil while no scan is due or running
	pausedUntil time.Time
	scanning    sync.WaitGroup
}

// Changed starts a background scan of those paths that are on shared storage, deleted ones included.
func (g *Gallery) Changed(paths []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, path := range paths {
		if !g.Shared(path) || time.Now().Before(g.pausedUntil) {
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
		time.Sleep(scanDelay)
		paths := g.take()
		if len(paths) == 0 {
			return
		}
		ctx, cancel := g.Client.withinWait(context.Background())
		_, err := g.Client.run(ctx, command{argv: append([]string{"termux-media-scan", "-r"}, g.coarsen(paths)...)})
		cancel()
		if kindOf(err) == NoApp {
			g.mu.Lock()
			g.pausedUntil = time.Now().Add(pauseWithoutApp)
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

// coarsen replaces the paths with their parent folders until they fit maxScanBytes. The scan is recursive, so it misses none.
func (g *Gallery) coarsen(paths []string) []string {
	for changed := true; ; {
		slices.Sort(paths)
		paths = slices.Compact(paths)
		size := 0
		for _, path := range paths {
			size += len(path) + 1
		}
		if size <= maxScanBytes || !changed {
			return paths
		}
		changed = false
		for i, path := range paths {
			if dir := filepath.Dir(path); dir != path && g.Shared(dir) {
				paths[i], changed = dir, true
			}
		}
	}
}
