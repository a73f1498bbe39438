package server

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
)

const trimAfter = 5 * time.Second

// trimmer returns free memory to the system after work. Go would keep it for minutes, and Android
// kills the largest processes first. No timer runs while the daemon is idle.
type trimmer struct{ armed atomic.Bool }

// schedule trims after trimAfter, unless that is due already.
func (t *trimmer) schedule() {
	if t.armed.Swap(true) {
		return
	}
	time.AfterFunc(trimAfter, func() {
		t.armed.Store(false)
		runtime.GC() // pooled buffers take two collections
		debug.FreeOSMemory()
	})
}
