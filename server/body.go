package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"termux-mcp/internal/base/rpcpipe"
	"termux-mcp/internal/policy"
)

// smallBody is how much of a body of unknown length is read before it must wait for memory.
const smallBody = 256 << 10

// readBody reads a body within the limit once there is memory for it, or else refuses the request.
func (x exchange) readBody(w http.ResponseWriter) (body []byte, release func(), ok bool) {
	defer x.Tools.Budget.UnderWay.Enter()()
	limit, size, in := int64(x.settings.MaxRequest), x.r.ContentLength, bodyOf(w, x.r)
	refuse := func(status, code int, message string) {
		// Many clients read the reply only once they have sent everything.
		if x.r.Header.Get("Expect") == "" {
			_, _ = io.CopyN(io.Discard, in, 4*limit+(64<<20))
		}
		x.fail(status, rpcpipe.Error(nil, code, message))
	}
	var buffer bytes.Buffer
	var err error
	if size < 0 {
		// A body of unknown length is usually small, and then must not wait behind large ones.
		size, err = buffer.ReadFrom(io.LimitReader(in, smallBody))
		if size == smallBody {
			size = limit
		}
	}
	release = func() {}
	if err == nil && size <= limit {
		release, err = x.Tools.Budget.Messages.Take(x.r.Context(), size)
	}
	if err == nil && size <= limit {
		buffer.Grow(int(size) - min(int(size), buffer.Len()) + bytes.MinRead)
		_, err = buffer.ReadFrom(io.LimitReader(in, limit+1-int64(buffer.Len())))
	}
	switch {
	case errors.Is(err, policy.ErrBusy):
		refuse(http.StatusServiceUnavailable, mcp.INTERNAL_ERROR, x.Tools.Explain(err))
	case err != nil:
		x.fail(http.StatusBadRequest, rpcpipe.Error(nil, mcp.PARSE_ERROR, "the request broke off and nothing was done: "+err.Error()))
	case size > limit || int64(buffer.Len()) > limit:
		refuse(http.StatusRequestEntityTooLarge, mcp.INVALID_REQUEST, rpcpipe.TooLarge(limit))
	default:
		return bytes.TrimPrefix(buffer.Bytes(), []byte("\ufeff")), release, true
	}
	return nil, release, false
}

// ignoreBody keeps net/http from waiting for a body that an unauthenticated client may send very slowly.
func ignoreBody(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 {
		w.Header().Set("Connection", "close")
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Second)) // HTTP/1 supports it
	}
}

// stallLimitedBody reads a request body for as long as it keeps coming.
type stallLimitedBody struct {
	body    io.Reader
	control *http.ResponseController
}

func bodyOf(w http.ResponseWriter, r *http.Request) io.Reader {
	return stallLimitedBody{r.Body, http.NewResponseController(w)}
}

func (b stallLimitedBody) Read(p []byte) (int, error) {
	_ = b.control.SetReadDeadline(time.Now().Add(stallTimeout)) // HTTP/1 supports it
	n, err := b.body.Read(p)
	if errors.Is(err, io.EOF) {
		// Left in place, the deadline would look like a dropped connection to a long call.
		_ = b.control.SetReadDeadline(time.Time{})
	}
	return n, err
}
