package change

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/fileops/internal/disk"
)

// A node is an entry of a folder as it will be once the steps so far are made. An undo plays all its steps on nodes first,
// so that it knows its whole effect, and all that stands in its way, before it changes anything.
// A node is read from the disk when it is first needed.
type node struct {
	onDisk disk.Path // where its content is now; zero for a planned folder, and where nothing is

	parent   *node
	name     string
	children map[string]*node // those that have been asked for, by key; nil for one that was taken away
	keptBy   *Step            // the step that puts it into a slot

	info        fs.FileInfo
	size        int64  // as it will be
	last        string // the path that it had last, once a step has touched it
	fingerprint string // what it has or will have, where that is known

	looked, ignoresCase, caseKnown bool
	planned                        bool // it is a folder that a step makes
	inSlot                         bool // onDisk is a slot, or lies in one
	moved                          bool // a step has taken it from where it is now
	altered                        bool // a step changes its bytes or time in place
	inPlace                        bool // it is a file with other names, whose content must be written into it
}

// stat describes what will be there, or is nil for nothing.
func (n *node) stat() fs.FileInfo {
	if !n.looked && !n.onDisk.IsZero() {
		if n.info, _ = n.onDisk.Lstat(); n.info != nil {
			n.size = n.info.Size()
		}
		if n.info != nil && !n.info.IsDir() && !disk.HardLinked(n.info) {
			n.info = plainInfo{n.info.Mode(), n.size, n.info.ModTime().UnixNano()}
		}
	}
	n.looked = true
	return n.info
}

// plainInfo describes a file with one name in a tenth of the memory, since an undo may look at tens of thousands.
type plainInfo struct {
	mode           fs.FileMode
	size, modified int64
}

var oneName = syscall.Stat_t{Nlink: 1}

func (plainInfo) Name() string         { return "" }
func (plainInfo) IsDir() bool          { return false }
func (plainInfo) Sys() any             { return &oneName }
func (i plainInfo) Mode() fs.FileMode  { return i.mode }
func (i plainInfo) Size() int64        { return i.size }
func (i plainInfo) ModTime() time.Time { return time.Unix(0, i.modified) }

func (n *node) exists() bool { return n.planned || n.stat() != nil }
func (n *node) isDir() bool  { return n.planned || n.stat() != nil && n.info.IsDir() }
func (n *node) isFile() bool { return n.stat() != nil && n.info.Mode().IsRegular() }

// key is the same for all spellings of a name that the folder takes for one.
func (n *node) key(name string) string {
	if !n.caseKnown {
		n.caseKnown = true
		if n.inSlot || n.onDisk.IsZero() || n.stat() == nil {
			n.ignoresCase = n.parent != nil && n.parent.ignoresCase
		} else {
			n.ignoresCase = n.onDisk.IgnoresCase()
		}
	}
	if n.ignoresCase {
		return strings.ToLower(name)
	}
	return name
}

func (n *node) child(name string) *node {
	child, taken := n.children[n.key(name)]
	if child == nil {
		child = &node{inSlot: n.inSlot}
		if !taken && !n.onDisk.IsZero() {
			child.onDisk = n.onDisk.Join(name)
		}
		n.setChild(name, child)
	}
	return child
}

func (n *node) setChild(name string, child *node) {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	name = strings.Clone(name) // A part of a path would keep the whole in memory.
	child.parent, child.name, n.children[n.key(name)] = n, name, child
}

// at is the node at a path from the root n.
func (n *node) at(path string) *node {
	for name := range strings.SplitSeq(path[1:], "/") {
		n = n.child(name)
	}
	return n
}

// detach takes n out of its folder, and leaves nothing there.
func (n *node) detach() *node {
	n.stat()
	n.parent.children[n.parent.key(n.name)] = nil
	n.parent, n.moved = nil, true
	return n
}

// location is n's path from the root of its tree, or from the slot that it is planned to be in.
func (n *node) location() (top *node, path string) {
	for ; n.parent != nil && n.keptBy == nil; n = n.parent {
		path = "/" + n.name + path
	}
	return n, path
}

// viaSymlink reports whether n is reached through a symlink.
func (n *node) viaSymlink() bool {
	return n.parent != nil && (n.parent.stat() != nil && disk.IsLink(n.parent.info) || n.parent.viaSymlink())
}

// unchanged reports whether n is to be found, when its step is made, where it is now and as it is now.
func (n *node) unchanged() bool {
	unchanged := !n.altered && !n.planned && len(n.children) == 0
	for ; n != nil && unchanged; n = n.parent {
		unchanged = !n.moved
	}
	return unchanged
}

// listable reports whether entries can tell all that the folder n holds.
func (n *node) listable() bool {
	return n.onDisk.IsZero() || n.onDisk.View.Access(n.onDisk.Abs, unix.R_OK|unix.X_OK) == nil
}

// entries are what the folder n will hold, in order.
func (n *node) entries() []*node {
	if !n.onDisk.IsZero() {
		names, _ := n.onDisk.Names()
		for _, name := range names {
			n.child(name)
		}
	}
	entries := slices.DeleteFunc(slices.Collect(maps.Values(n.children)), func(child *node) bool { return child == nil || !child.exists() })
	slices.SortFunc(entries, func(a, b *node) int { return strings.Compare(a.name, b.name) })
	return entries
}

// tree is n with all below it. It sets unsure on meeting something whose content the disk cannot show yet.
func (n *node) tree(unsure *bool) disk.Tree {
	return func(visit func(string, disk.Path, fs.FileInfo) bool) { n.walk("", unsure, visit) }
}

func (n *node) walk(name string, unsure *bool, visit func(string, disk.Path, fs.FileInfo) bool) (more bool) {
	if n.planned || n.altered && !n.isDir() {
		*unsure = true
		return false
	}
	if n.stat() == nil || !visit(name, n.onDisk, n.info) {
		return false
	}
	if !n.info.IsDir() {
		return true
	}
	if len(n.children) == 0 { // No step has touched what is inside, so it needs no nodes.
		more = true
		n.onDisk.Tree()(func(below string, at disk.Path, info fs.FileInfo) bool {
			more = below == "" || visit(name+below, at, info)
			return more
		})
		return more
	}
	return !slices.ContainsFunc(n.entries(), func(child *node) bool { return !child.walk(name+"/"+child.name, unsure, visit) })
}
