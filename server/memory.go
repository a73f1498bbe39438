package server

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	trimAfter = 5 * time.Second
	trimAbove = 6 << 20
)

// trimmer hands memory back after heavy work. Go would keep it for minutes, and Android
// kills the largest processes first. No timer runs while the daemon is idle.
type trimmer struct{ armed atomic.Bool }

func (t *trimmer) later() {
	if t.armed.Swap(true) {
		return
	}
	time.AfterFunc(trimAfter, func() {
		t.armed.Store(false)
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}}
		if metrics.Read(heap); heap[0].Value.Uint64()+heap[1].Value.Uint64() > trimAbove {
			runtime.GC() // pooled buffers take two collections
			debug.FreeOSMemory()
		}
	})
}
