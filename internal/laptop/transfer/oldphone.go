package transfer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"syscall"
	"time"

	"termux-mcp/internal/base/filesync"
	"termux-mcp/internal/laptop/link"
	"termux-mcp/internal/laptop/rpc"
)

// oldPhone is the end of a sync on a daemon that lacks filesync's protocol. It takes a request for each file, and
// cannot keep the dates of what is pushed.
type oldPhone struct {
	filesync.Tree
	*dialer
	warn func(error)
	root string

	conn *link.Conn
	sent map[filesync.Name]filesync.Entry // what the phone has taken, which its dates would not show
	problems
}

func newOldPhone(d *dialer, warn func(error)) *oldPhone {
	p := &oldPhone{dialer: d, warn: warn, sent: map[filesync.Name]filesync.Entry{}}
	p.Files = p
	return p
}

func (p *oldPhone) connect() error {
	if p.conn.Usable() {
		return nil
	}
	l, err := p.link()
	if err == nil {
		p.conn, err = l.Dial(p.ctx)
	}
	return p.classify(err)
}

// fileRequest makes a request to /files/ for a path. The caller closes the body.
func (p *oldPhone) fileRequest(path string, request link.Request) (*http.Response, error) {
	if err := p.connect(); err != nil {
		return nil, err
	}
	request.Target = url.URL{Path: "/files" + path}
	w := watch(p.ctx)
	request.Body = io.TeeReader(request.Body, stallResetter{w})
	response, err := p.conn.Do(w.ctx, request)
	if err != nil {
		w.end()
		return nil, filesync.LinkBroke(err)
	}
	w.ReadCloser, response.Body = response.Body, w
	if response.StatusCode < http.StatusBadRequest {
		return response, nil
	}
	defer response.Body.Close()
	return nil, fatalForAllFiles(p.conn.Refusal(response.StatusCode, response.Body))
}

// stallResetter gets a copy of a request's body, so that an upload that moves does not count as stalled.
type stallResetter struct{ *stallWatch }

func (r stallResetter) Write(p []byte) (int, error) { return r.moved(len(p), nil) }

// fatalForAllFiles ends the sync at a refusal that every other file would get too.
func fatalForAllFiles(err error) error {
	switch statusOf(err) {
	case http.StatusUnauthorized, http.StatusLocked, http.StatusInsufficientStorage:
		return filesync.Fatal{Err: err}
	}
	return err
}

// listing is a page of list_dir.
type listing struct {
	Path       string
	NextOffset int `json:"next_offset"`
	Entries    []struct {
		Name, Type string
		Size       int64
		Modified   time.Time
	}
}

func (p *oldPhone) call(tool, path string, offset int) (page listing, err error) {
	type arguments struct {
		Path   string `json:"path"`
		Offset int    `json:"offset,omitempty"`
	}
	w := watch(p.ctx)
	defer w.end()
	if err = p.connect(); err == nil {
		page, err = rpc.Tool[listing](w.ctx, p.conn, tool, arguments{path, offset})
	}
	if errors.Is(err, rpc.ErrNoAnswer) {
		err = filesync.LinkBroke(err)
	}
	return page, fatalForAllFiles(err)
}

func (p *oldPhone) locate(request filesync.Request) (err error) {
	p.root, err = request.Locate(func(start string) (string, error) {
		page, err := p.call("list_dir", start, 0)
		return page.Path, err
	}, p.stat)
	return err
}

func (p *oldPhone) join(name filesync.Name) string { return path.Join(p.root, string(name)) }

func (p *oldPhone) Stat(name filesync.Name) (filesync.Entry, error) {
	if e, sent := p.sent[name]; sent {
		return e, nil
	}
	e, err := p.stat(p.join(name))
	e.Name = name
	return e, err
}

func (p *oldPhone) stat(path string) (filesync.Entry, error) {
	response, err := p.fileRequest(path, link.Request{Method: http.MethodHead})
	switch status := statusOf(err); {
	case status == http.StatusConflict:
		return filesync.Entry{Kind: filesync.Folder}, nil
	case status == http.StatusNotFound:
		return filesync.Entry{}, &fs.PathError{Op: "read", Path: path, Err: syscall.ENOENT}
	case status != 0: // The answer to a HEAD has no body.
		return filesync.Entry{}, fatalForAllFiles(link.Refusal{Status: status, Reason: path + ": " + http.StatusText(status)})
	case err != nil:
		return filesync.Entry{}, err
	}
	response.Body.Close()
	return describe("", response), nil
}

const etagForm = `"%x-%x"` // of the modification time and the size

func describe(name filesync.Name, response *http.Response) filesync.Entry {
	e := filesync.Entry{Name: name, Kind: filesync.File}
	_, _ = fmt.Sscanf(response.Header.Get("ETag"), etagForm, &e.Modified, &e.Size) // Every release sends it.
	return e
}

func (p *oldPhone) ReadDir(name filesync.Name) (children []filesync.Entry, err error) {
	kinds := map[string]filesync.Kind{"file": filesync.File, "dir": filesync.Folder}
	for offset := 0; ; {
		page, err := p.call("list_dir", p.join(name), offset)
		for _, row := range page.Entries {
			children = append(children, filesync.Entry{
				Name: filesync.Name(strings.TrimPrefix(row.Name, "./")), // list_dir writes ./~ for a file named ~
				Kind: kinds[row.Type], Version: filesync.Version{Size: row.Size, Modified: row.Modified.UnixNano()},
			})
		}
		if err != nil || page.NextOffset <= offset || len(children) > filesync.MaxEntries {
			return children, err
		}
		offset = page.NextOffset
	}
}

func (p *oldPhone) Open(wanted filesync.Entry) (filesync.Entry, io.ReadCloser, error) {
	request, have := link.Request{Method: http.MethodGet}, wanted.Have
	if have.Bytes > 0 && have.Bytes < have.Of.Size {
		request.Header = http.Header{
			"Range": {fmt.Sprintf("bytes=%d-", have.Bytes)}, "If-Range": {fmt.Sprintf(etagForm, have.Of.Modified, have.Of.Size)},
		}
	}
	response, err := p.fileRequest(p.join(wanted.Name), request) //nolint:bodyclose // The caller closes it.
	if err != nil {
		return wanted, nil, err
	}
	e := describe(wanted.Name, response)
	if response.StatusCode == http.StatusPartialContent {
		e.Have = have
	}
	return e, struct {
		io.Reader
		io.Closer
	}{filesync.FromLink(response.Body), response.Body}, nil
}

func (p *oldPhone) Put(e filesync.Entry, content io.Reader) (err error) {
	if e.Kind == filesync.Folder {
		_, err = p.call("make_dir", p.join(e.Name), 0)
	} else {
		err = p.upload(e, content)
	}
	if err == nil {
		p.sent[e.Name] = e
	}
	return p.record(e, err)
}

func (p *oldPhone) upload(e filesync.Entry, content io.Reader) error {
	request := link.Request{Method: http.MethodPut, Body: content, Length: e.Size}
	if e.Size >= filesync.ResumeBytes { // The phone may refuse it before it is sent.
		request.Header = http.Header{"Expect": {"100-continue"}}
	}
	response, err := p.fileRequest(p.join(e.Name), request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var reply struct{ Note string }
	if text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)); json.Unmarshal(text, &reply) == nil && reply.Note != "" {
		p.warn(fmt.Errorf("%s: %s", p.join(e.Name), reply.Note))
	}
	return nil
}

func (p *oldPhone) Finish() (string, error) {
	if len(p.sent) > 0 {
		p.warn(errors.New("the phone's termux-mcp is too old to keep dates, so each push sends everything; upgrade it"))
	}
	return "", nil
}

func (p *oldPhone) Close() { p.conn.Close() }
