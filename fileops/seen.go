package fileops

import (
	"io/fs"
	"sync"

	"termux-mcp/fileops/internal/change"
	"termux-mcp/fileops/internal/disk"
	"termux-mcp/internal/history"
)

// maxSeen bounds the files that are remembered, for all clients together.
const maxSeen = 4096

// seenFiles remembers each file as each client last read or wrote it, so that a write can tell
// when it replaces text that the client has never seen.
type seenFiles struct {
	mu    sync.Mutex
	files map[seenKey]seenVersion
}

type seenKey struct{ client, path string }

type seenVersion struct{ size, modified int64 }

func versionOf(info fs.FileInfo) seenVersion {
	return seenVersion{info.Size(), info.ModTime().UnixNano()}
}

// markRead notes that the client now knows the file at path, as info describes it.
func (e *Engine) markRead(path string, info fs.FileInfo) {
	path, err := e.view.Resolve(path)
	if err == nil {
		e.remember(path, info)
	}
}

func (e *Engine) remember(path string, info fs.FileInfo) {
	e.seen.mu.Lock()
	defer e.seen.mu.Unlock()
	if len(e.seen.files) >= maxSeen {
		for key := range e.seen.files { // Any one will do: forgetting costs only a remark.
			delete(e.seen.files, key)
			break
		}
	}
	e.seen.files[seenKey{e.client, path}] = versionOf(info)
}

// changedUnseen reports whether the client knows another version of the file at the resolved path.
func (e *Engine) changedUnseen(path string, info fs.FileInfo) bool {
	e.seen.mu.Lock()
	defer e.seen.mu.Unlock()
	version, known := e.seen.files[seenKey{e.client, path}]
	return known && version != versionOf(info)
}

// markOwnChange keeps a client's own change from counting as one that it has not seen.
func (e *Engine) markOwnChange(step *change.Step) {
	file := step.Target()
	partial := step.Edited || step.Do == history.Append
	if partial && e.changedUnseen(file.Abs, step.Old) {
		return // The client has still not seen the rest of the file.
	}
	e.seen.mu.Lock()
	_, known := e.seen.files[seenKey{e.client, file.Abs}]
	delete(e.seen.files, seenKey{e.client, file.Abs})
	e.seen.mu.Unlock()
	if known || partial {
		e.markWritten(file)
	}
}

// markWritten notes that the client knows the file as it is now.
func (e *Engine) markWritten(file disk.Path) {
	info, err := file.Lstat()
	if err == nil {
		e.remember(file.Abs, info)
	}
}
