package transfer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"termux-mcp/internal/laptop/link"
)

// partial is a download under way, in two hidden files beside its destination: the bytes so far,
// and which version of which file on the phone they are.
type partial struct {
	root          *os.Root
	data, version string
	remote        string
}

func partialFor(root *os.Root, name, remote string) partial {
	// A hash, since the name itself may fill all that a name can hold.
	hash := sha256.Sum256([]byte(filepath.Base(name)))
	stem := filepath.Join(filepath.Dir(name), fmt.Sprintf(".termux-mcp-%x", hash[:8]))
	return partial{root: root, data: stem + ".part", version: stem + ".etag", remote: remote}
}

// resumable gives the offset to go on from, and the ETag that the phone's file must still have.
func (p partial) resumable() (offset int64, etag string) {
	version, _ := p.root.ReadFile(p.version)
	etag, remote, _ := strings.Cut(string(version), "\n")
	info, err := p.root.Stat(p.data)
	if err != nil || etag == "" || remote != p.remote {
		return 0, ""
	}
	// The last byte is fetched again, so that the range is never empty.
	return max(0, info.Size()-1), etag
}

// open prepares for the bytes from offset on.
func (p partial) open(offset int64, etag string) (*os.File, error) {
	f, err := p.root.OpenFile(p.data, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	// The old bytes go before the new version is noted, so that a kill between the two mixes nothing.
	err = f.Truncate(offset)
	if err == nil {
		err = p.root.WriteFile(p.version, []byte(etag+"\n"+p.remote), 0o666)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// download fetches a file to name below root. It goes on from an earlier try, and tries again by
// itself for as long as each try gets further.
func (t *Transfer) download(ctx context.Context, remote string, root *os.Root, name string) error {
	old, err := root.Lstat(name)
	if err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file, so it was left alone", filepath.Join(root.Name(), name))
	}
	p := partialFor(root, name, remote)
	before := t.Progress.done.Load()
	for furthest, _ := p.resumable(); ; {
		err = t.fetch(ctx, p, old, before)
		reached, _ := p.resumable()
		if !isBroken(err) || reached <= furthest || ctx.Err() != nil {
			break
		}
		furthest = reached
	}
	if err != nil {
		return err
	}
	if err := root.Rename(p.data, name); err != nil {
		return err
	}
	t.result.Copied++
	return root.Remove(p.version)
}

// fetch is one try at completing p. old is the file that it will replace, if any, and before is
// the progress that other files have made.
func (t *Transfer) fetch(ctx context.Context, p partial, old fs.FileInfo, before int64) error {
	request := link.Request{Method: http.MethodGet, Target: fileURL(p.remote)}
	offset, etag := p.resumable()
	if offset > 0 {
		request.Header = http.Header{"Range": {fmt.Sprintf("bytes=%d-", offset)}, "If-Range": {etag}}
	}
	return t.ask(ctx, request, func(response *http.Response) error {
		switch response.StatusCode {
		case http.StatusPartialContent:
		case http.StatusOK:
			offset = 0 // the file has changed, so all of it comes
		default:
			return t.refusal(response)
		}
		f, err := p.open(offset, response.Header.Get("ETag"))
		if err != nil {
			return err
		}
		defer f.Close()
		if old != nil {
			_ = f.Chmod(old.Mode().Perm() | 0o200) // not every disk has modes
		}
		t.Progress.done.Store(before + offset)
		_, err = io.Copy(io.NewOffsetWriter(f, offset), io.TeeReader(response.Body, &t.Progress))
		if _, ofDisk := errors.AsType[*fs.PathError](err); ofDisk {
			return broken{err}
		}
		if err != nil {
			return broken{fmt.Errorf("the link to %s broke: %w", t.conn.Address, err)}
		}
		// A power cut must not leave an empty file where a whole one was.
		if old != nil {
			err = f.Sync()
		}
		if err := errors.Join(err, f.Close()); err != nil {
			return err
		}
		modified, _ := http.ParseTime(response.Header.Get("Last-Modified"))
		_ = p.root.Chtimes(p.data, time.Time{}, modified) // at worst, the next pull fetches it again
		return nil
	})
}
