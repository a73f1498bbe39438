// Package transfer is push and pull: one sync between a path on the laptop and one on the phone, in either direction.
package transfer

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"termux-mcp/internal/base/filesync"
	"termux-mcp/internal/laptop/link"
)

// Transfer is one push or pull.
type Transfer struct {
	Link     func() (*link.Link, error) // asked for each connection, so the phone may move
	CopyList CopyList
	Exclude  filesync.Patterns
	// Preview, if set, is called for each file that would be copied, and nothing is changed.
	Preview func(path string, effect Effect)
	Warn    func(error) // told of each file that is left out, fails or is kept
	// Pause is the wait after the first try that gets no further. It doubles each time.
	Pause    time.Duration
	Progress Progress

	result   Result
	furthest int64 // the most work that the destination has confirmed
}

// Effect is what copying a file does to the destination.
type Effect int

// The effects.
const (
	Adds Effect = iota
	Replaces
	ReplacesNewer
)

// Result is what a transfer did, also one that failed.
type Result struct {
	// Source and Destination are arguments that name the same copy again, whatever exists by then.
	// They are empty if the transfer never began.
	Source, Destination string
	ChangeID            string // on the phone

	Copied, UpToDate, Failed int
	Newer                    int // the files among Copied that replaced a newer one
	Bytes                    int64
}

// Push copies a file or folder to the phone.
func (t *Transfer) Push(ctx context.Context, local, remote string) (Result, error) {
	j := &job{Transfer: t, from: newDisk(local, t.Warn), source: filepath.ToSlash(local)}
	if err := j.list(ctx); err != nil {
		return t.result, err
	}
	absolute, _ := filepath.Abs(local) // It only tells one source from another.
	command, name := digest("push", absolute, remote), filepath.Base(local)
	request := filesync.Request{Push: true, DryRun: t.Preview != nil, Path: remote, From: digest(absolute)}
	always, ifFolder := j.goesInside(command, j.source, remote)
	if always {
		request.Path += name
	} else if ifFolder {
		request.Inside = name
	}
	phone, root, err := t.connect(ctx, request)
	if err != nil {
		return t.result, err
	}
	defer phone.Close()
	if ifFolder && path.Base(root) != name {
		j.remember = command
	}
	j.to, j.destination = phone, root
	err = j.run(ctx, phone.Finish)
	return t.result, err
}

// Pull copies a file or folder from the phone.
func (t *Transfer) Pull(ctx context.Context, remote, local string) (Result, error) {
	phone, root, err := t.connect(ctx, filesync.Request{DryRun: t.Preview != nil, Path: remote})
	if err != nil {
		return t.result, err
	}
	defer phone.Close()
	j := &job{Transfer: t, from: phone, source: root}
	if err := j.list(ctx); err != nil {
		return t.result, err
	}
	absolute, _ := filepath.Abs(local) // It only tells one destination from another.
	command, name := digest("pull", root, absolute), path.Base(root)
	always, ifFolder := j.goesInside(command, remote, filepath.ToSlash(local))
	if here, err := os.Stat(local); always || ifFolder && err == nil && here.IsDir() {
		if _, err := localName(filesync.Name(name)); err != nil {
			return t.result, fmt.Errorf("%s: %w", root, err)
		}
		local = filepath.Join(local, name)
	} else if target, err := filepath.EvalSymlinks(local); err == nil {
		local = target // The user named this link, so it is followed.
	} else if ifFolder {
		j.remember = command
	}
	laptop := newDisk(filepath.Clean(local), t.Warn)
	defer laptop.Close()
	j.to, j.destination = laptop, filepath.ToSlash(laptop.path)
	err = j.run(ctx, phone.Finish)
	return t.result, err
}

// goesInside decides whether the source is copied into the destination under its own name, rather than becoming the
// destination: always, or if that is a folder. It is as with cp, but a folder is not put inside its own copy, so that
// the same command can finish that copy or bring it up to date. The paths are as the user typed them, with slashes.
func (j *job) goesInside(command, source, destination string) (always, ifFolder bool) {
	isFolder, name := j.isFolder(), path.Base(source)
	switch {
	case isFolder && (name == "." || name == ".."):
		return false, false
	case strings.HasSuffix(destination, "/"):
		return true, true
	}
	return false, !isFolder || name != path.Base(destination) && !j.CopyList.has(command)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:8])
}
