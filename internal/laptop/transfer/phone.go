package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"termux-mcp/internal/base/filesync"
	"termux-mcp/internal/laptop/link"
)

// stallTimeout ends a connection on which no byte moves although the link is alive, as when Android has frozen the
// daemon. It leaves the phone time to flush a large file.
const stallTimeout = 3 * time.Minute

// connect opens the phone's end of a sync, and returns the absolute path of its root.
func (t *Transfer) connect(ctx context.Context, request filesync.Request) (phone filesync.End, root string, err error) {
	if home, _ := os.UserHomeDir(); len(home) > 1 && strings.HasPrefix(request.Path, home) {
		request.Home, request.Path = filepath.ToSlash(home), filepath.ToSlash(request.Path)
	}
	d, client := &dialer{ctx: ctx, link: t.Link}, &filesync.Client{}
	client.Dial = func() (io.ReadWriteCloser, error) {
		if client.Root != "" { // What the path means must not change in mid-sync.
			request.Path, request.Inside, request.Home, request.ChangeID = client.Root, "", "", client.ChangeID
		}
		return d.stream(request)
	}
	err = t.retry(ctx, client.Connect)
	if statusOf(err) != http.StatusMethodNotAllowed {
		return client, client.Root, err
	}
	old := newOldPhone(d, t.Warn)
	err = t.retry(ctx, func() error { return old.locate(request) })
	return old, old.root, err
}

// statusOf is 0 unless the phone has refused.
func statusOf(err error) int {
	refusal, _ := errors.AsType[link.Refusal](err)
	return refusal.Status
}

// dialer makes the connections of one transfer.
type dialer struct {
	ctx     context.Context
	link    func() (*link.Link, error)
	reached bool
}

func (d *dialer) stream(request filesync.Request) (io.ReadWriteCloser, error) {
	l, err := d.link()
	if err != nil {
		return nil, filesync.Fatal{Err: err}
	}
	stream, _, err := l.Stream(d.ctx, url.URL{Path: "/files/", RawQuery: request.Query()})
	if err := d.classify(err); err != nil {
		return nil, err
	}
	w := watch(d.ctx)
	w.ReadCloser = stream
	context.AfterFunc(w.ctx, func() { stream.Close() })
	return w, nil
}

// classify says whether a failure to connect is worth another try. A phone that has never answered is reported at once.
func (d *dialer) classify(err error) error {
	_, impostor := errors.AsType[link.WrongCertificate](err)
	unreachable := errors.Is(err, link.ErrUnreachable)
	d.reached = d.reached || !unreachable
	switch {
	case err == nil:
		return nil
	case errors.Is(err, link.ErrTooOld): // Every release has /files/.
		return filesync.Fatal{Err: errors.New("the phone needs the toolset `files` in MCP_TOOLSETS")}
	case impostor || statusOf(err) != 0 || !d.reached:
		return filesync.Fatal{Err: err}
	case unreachable:
		return filesync.LinkBroke(errors.New("the phone no longer answers"))
	}
	return filesync.Broken{Err: err}
}

// stallWatch is a stream or a response's body, whose context ends if the user interrupts or nothing moves.
type stallWatch struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	stall  *time.Timer
}

func watch(ctx context.Context) *stallWatch {
	w := &stallWatch{}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.stall = time.AfterFunc(stallTimeout, func() { w.cancel(fmt.Errorf("nothing has moved for %v", stallTimeout)) })
	return w
}

func (w *stallWatch) Read(p []byte) (int, error) { return w.moved(w.ReadCloser.Read(p)) }

// Write is only for a stream.
func (w *stallWatch) Write(p []byte) (int, error) { return w.moved(w.ReadCloser.(io.Writer).Write(p)) }

func (w *stallWatch) moved(n int, err error) (int, error) {
	w.stall.Reset(stallTimeout)
	if err != nil {
		err = cmp.Or(context.Cause(w.ctx), err)
	}
	return n, err
}

func (w *stallWatch) end() {
	w.stall.Stop()
	w.cancel(nil)
}

func (w *stallWatch) Close() error {
	defer w.end()
	return w.ReadCloser.Close()
}
