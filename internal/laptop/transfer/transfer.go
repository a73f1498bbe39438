// Package transfer copies files and folders between a laptop and the phone, over /files/.
// Each file lands whole or not at all.
package transfer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"termux-mcp/internal/laptop/link"
)

const (
	maxEntries = 200_000
	maxDepth   = 64
)

var errTooMany = fmt.Errorf("the folder holds over %d files and folders, or is over %d deep; copy it in parts", maxEntries, maxDepth)

// Transfer is one push or pull.
type Transfer struct {
	Link     func() (*link.Link, error) // asked for each connection, so the phone may move
	Warn     func(error)                // told of each file that is left out or fails
	Progress Progress

	conn   *link.Conn
	result Result
}

// Result counts what a transfer did.
type Result struct {
	Destination string
	Copied      int
	UpToDate    int // files of a folder that were there already
	Failed      int
}

// entry is a file or folder to copy.
type entry struct {
	name     string // below the source, with slashes; empty for the source itself
	isFolder bool
	size     int64
	modified time.Time
}

// broken is a failure of the link, or one that every other file would meet too. It ends the transfer.
type broken struct{ error }

func (b broken) Unwrap() error { return b.error }

func isBroken(err error) bool {
	_, is := errors.AsType[broken](err)
	return is
}

// copyAll copies each entry, and goes on past the failure of one in a folder.
func (t *Transfer) copyAll(ctx context.Context, entries []entry, copyOne func(entry) error) error {
	for _, e := range entries {
		t.Progress.total.Add(e.size)
	}
	var done int64
	for _, e := range entries {
		err := copyOne(e)
		switch {
		case err != nil && ctx.Err() != nil:
			return errors.New("interrupted")
		case isBroken(err) || err != nil && e.name == "":
			return err
		case err != nil:
			t.fail(e.name, err)
		}
		done += e.size
		t.Progress.done.Store(done)
	}
	return nil
}

func (t *Transfer) fail(name string, err error) {
	t.result.Failed++
	t.Warn(fmt.Errorf("%s: %w", name, err))
}

func (t *Transfer) leaveOut(name string) {
	t.Warn(fmt.Errorf("%s: left out, as it is a link or a special file", name))
}

// goesInside decides whether a source is copied into the destination, under its own name, or becomes
// the destination. It is as with cp, but a folder is not put inside one of its own name, so that the
// same command can bring a copy up to date. Both paths are as the user typed them, with slashes.
func goesInside(source, destination string, sourceIsFolder, destinationIsFolder bool) bool {
	switch {
	case sourceIsFolder && (path.Base(source) == "." || path.Base(source) == ".."):
		return false
	case strings.HasSuffix(destination, "/"):
		return true
	}
	return destinationIsFolder && (!sourceIsFolder || path.Base(source) != path.Base(destination))
}

// refusal is the error for an answer that says no.
func (t *Transfer) refusal(response *http.Response) error {
	refusal := t.conn.Refusal(response.StatusCode, response.Body)
	switch refusal.Status {
	case http.StatusUnauthorized, http.StatusLocked, http.StatusInsufficientStorage:
		return broken{refusal}
	}
	return refusal
}
