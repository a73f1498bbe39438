package store

import (
	"os"

	"termux-mcp/session/spool"
)

const (
	// serviceHead is how much is kept from the start of a service's stream, which may go on for months.
	serviceHead = 1 << 20
	// mirrorSize is the size of a buffer's tail. A mirror is written anew at twice that.
	mirrorSize = 256 << 10
)

var streamSuffixes = [2]string{".stdout", ".stderr"}

func (e *Entry) tailPath(stream int) string {
	return e.store.path(e.ID, streamSuffixes[stream]+".tail")
}

func (e *Entry) spoolOptions(stream int) spool.Options {
	limit := e.store.opts.MaxOutput
	if e.service {
		limit = min(limit, serviceHead)
	}
	return spool.Options{Path: e.store.path(e.ID, streamSuffixes[stream]), Limit: limit, Reserve: e.store.reserve}
}

// loadStream opens what is on disk of a stream, and returns the space that it takes.
func (e *Entry) loadStream(stream int) (*spool.Buffer, int64) {
	total := e.state.Bytes[stream]
	if at := e.state.TailAt[stream]; at > 0 {
		if info, err := os.Stat(e.tailPath(stream)); err == nil {
			total = at + info.Size()
		}
	}
	return spool.Load(e.spoolOptions(stream), total)
}

// mirror is the part of a stream that its tail's file has.
type mirror struct{ from, to int64 }

// mirrorTail copies a running service's latest output to disk, where the owner can read it and a kill cannot lose it.
// Other commands keep their tail in memory until they end, so that a flood does not wear out the flash.
func (e *Entry) mirrorTail(stream int) {
	buffer, m, path := e.Output[stream], &e.mirrors[stream], e.tailPath(stream)
	total := buffer.Total()
	if m.to > 0 && total-m.to <= mirrorSize && total-m.from <= 2*mirrorSize {
		page, _ := buffer.Page(m.to, mirrorSize)
		if page.Offset == m.to && appendTo(path, page.Data) {
			m.to = page.Next
			return
		}
	}
	start, _ := buffer.Page(0, 0)
	from := max(start.GapAt, total-mirrorSize)
	page, err := buffer.Page(from, mirrorSize)
	if page.Offset < from { // it begins with a character that the head has a part of
		page.Data, page.Offset = page.Data[min(int64(len(page.Data)), from-page.Offset):], from
	}
	*m = mirror{}
	if err == nil && os.WriteFile(path+".new", page.Data, 0o600) == nil && os.Rename(path+".new", path) == nil {
		*m = mirror{page.Offset, page.Next}
	} else {
		os.Remove(path + ".new")
		os.Remove(path)
	}
	e.Update(func(s *State) { s.TailAt[stream] = m.from })
}

func appendTo(path string, data []byte) bool {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	_, err = f.Write(data)
	return err == nil
}
