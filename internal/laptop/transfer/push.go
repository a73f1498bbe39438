package transfer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/laptop/link"
)

// askFirstBytes is the size from which the phone may refuse a file before it is sent.
const askFirstBytes = 256 << 10

// Push copies a file or folder to the phone.
func (t *Transfer) Push(ctx context.Context, local, remote string) (Result, error) {
	defer func() { t.conn.Close() }()
	entries, err := t.listLocal(local)
	if err != nil {
		return t.result, err
	}
	destination, err := t.absolute(ctx, remote)
	if err != nil {
		return t.result, err
	}
	there, _, err := t.stat(ctx, destination)
	if err != nil {
		return t.result, err
	}
	if goesInside(filepath.ToSlash(local), remote, entries[0].isFolder, there.isFolder) {
		destination = path.Join(destination, filepath.Base(local))
	}
	t.result.Destination = destination
	err = t.copyAll(ctx, entries, func(e entry) error {
		if e.isFolder {
			return t.call(ctx, "make_dir", toolArgs{Path: path.Join(destination, e.name)}, nil)
		}
		return t.upload(ctx, filepath.Join(local, e.name), path.Join(destination, e.name))
	})
	if err != nil && t.result.Copied > 0 {
		// The destination exists now, so the same command might put a second copy inside it.
		content := filepath.ToSlash(filepath.Clean(local)) + "/."
		err = fmt.Errorf("%w\nThe files that were sent are whole. To finish, run: termux-mcp push %s %s",
			err, quote.Shell(content), quote.Shell(destination))
	}
	return t.result, err
}

// listLocal lists local itself, following a link, and then all that is below it, following none.
func (t *Transfer) listLocal(local string) ([]entry, error) {
	info, err := os.Stat(local)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return []entry{{size: info.Size()}}, nil
	case !info.IsDir():
		return nil, fmt.Errorf("%s is neither a file nor a folder", local)
	}
	entries := []entry{{isFolder: true}}
	for i := 0; i < len(entries); i++ {
		folder := entries[i]
		if !folder.isFolder {
			continue
		}
		found, err := os.ReadDir(filepath.Join(local, folder.name))
		if err != nil && i == 0 {
			return nil, err
		}
		if err != nil {
			t.fail(folder.name, err)
		}
		if len(entries)+len(found) > maxEntries || strings.Count(folder.name, "/") >= maxDepth {
			return nil, errTooMany
		}
		for _, one := range found {
			e := entry{name: path.Join(folder.name, one.Name()), isFolder: one.IsDir()}
			info, err := one.Info()
			switch {
			case err != nil:
				t.fail(e.name, err)
			case e.isFolder:
				entries = append(entries, e)
			case info.Mode()&^fs.ModeIrregular&fs.ModeType == 0: // Windows calls a file in OneDrive irregular
				e.size = info.Size()
				entries = append(entries, e)
			default:
				t.leaveOut(e.name)
			}
		}
	}
	return entries, nil
}

func (t *Transfer) upload(ctx context.Context, local, remote string) error {
	f, err := os.Open(local)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	// A file that is still growing is sent as far as it went.
	body := io.TeeReader(io.LimitReader(f, info.Size()), &t.Progress)
	request := link.Request{Method: http.MethodPut, Target: fileURL(remote), Body: body, Length: info.Size()}
	if info.Size() >= askFirstBytes {
		request.Header = http.Header{"Expect": {"100-continue"}}
	}
	return t.ask(ctx, request, func(response *http.Response) error {
		if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusCreated {
			return t.refusal(response)
		}
		t.result.Copied++
		var reply struct{ Note string }
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes)) // the status has said that it landed
		if json.Unmarshal(text, &reply) == nil && reply.Note != "" {
			t.Warn(errors.New(remote + ": " + reply.Note))
		}
		return nil
	})
}
