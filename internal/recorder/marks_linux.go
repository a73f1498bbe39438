package recorder

import (
	"hash/maphash"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/text/unicode/norm"
)

// mark says why a name's file need not be kept again.
type mark uint8

const (
	unmarked    mark = iota
	lengthKept       // its length is in the change, which is enough for appending
	contentKept      // its content is in the change
	created          // the command created it
)

// lifetimes end a mark, since in a long command a file becomes the owner's: they may have come to rely on it, or changed it.
// A service that rewrites one file all day leaves a copy for each hour.
var lifetimes = [...]time.Duration{lengthKept: time.Hour, contentKept: time.Hour, created: 10 * time.Minute}

const maxMarks = 50_000 // in each of two generations

// marks are by name in a folder, never by folder: `mkdir t; mv photos t; rm -r t` loses photos. They hold for the
// folder's identity, so they move with it. To forget one is always safe.
type marks struct {
	now, before map[uint64]marking
}

type marking struct {
	mark  mark
	exact uint32
	until int32 // seconds since epoch
}

var (
	epoch = time.Now()
	seed  = maphash.MakeSeed()
)

// markKey is the same for all the spellings that shared storage takes for one name, so each of them clears its mark.
// Only the exact one has it.
func markKey(e *entry) (folded uint64, exact uint32) {
	type name struct {
		device, folder uint64
		name           string
	}
	device := uint64(e.parent.Dev) //nolint:unconvert // the type differs between processors
	return maphash.Comparable(seed, name{device, e.parent.Ino, fold(e.name)}), uint32(maphash.String(seed, e.name))
}

// fold gives one spelling to the names that shared storage takes for the same.
func fold(name string) string { return strings.ToLower(strings.ToUpper(norm.NFC.String(name))) }

func (m *marks) of(e *entry) mark {
	k, exact := markKey(e)
	found, ok := m.now[k]
	if !ok {
		found = m.before[k]
	}
	if found.exact != exact || time.Since(epoch) >= time.Duration(found.until)*time.Second {
		return unmarked
	}
	return found.mark
}

func (m *marks) set(e *entry, to mark) {
	k, exact := markKey(e)
	if to == unmarked {
		delete(m.now, k)
		delete(m.before, k)
		return
	}
	if m.now == nil || len(m.now) >= maxMarks {
		m.now, m.before = map[uint64]marking{}, m.now
	}
	m.now[k] = marking{to, exact, int32((time.Since(epoch) + lifetimes[to]) / time.Second)}
}

// spellings finds how a name is really written where case is ignored, so that `rm i0.jpg` brings back I0.JPG.
// It remembers one folder, as commands work through one at a time.
type spellings struct {
	folder *folder
	names  map[string]string // by fold; each is used once, as its file is about to go
}

const maxSpellings = 50_000

func (s *spellings) correct(e *entry) {
	if !e.folder.shared || !e.exists() {
		return
	}
	folded := fold(e.name)
	if s.folder != e.folder || s.names[folded] == "" && len(s.names) < maxSpellings/2 {
		s.folder, s.names = e.folder, map[string]string{}
		if fd, err := unix.Openat(e.dir, ".", unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
			dir := os.NewFile(uintptr(fd), e.folder.path)
			names, _ := dir.Readdirnames(maxSpellings)
			_ = dir.Close()
			for _, name := range names {
				if s.names[fold(name)] != "" { // so this folder does tell them apart
					s.names[fold(name)] = "/"
					continue
				}
				s.names[fold(name)] = name
			}
		}
	}
	if name := s.names[folded]; name != "" && name != "/" {
		e.spelling = name
		delete(s.names, folded)
	}
}
