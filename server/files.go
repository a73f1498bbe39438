package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"termux-mcp/fileops"
	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/protocol"
	"termux-mcp/server/tools"
)

const filesRoute = "/files"

// lockCheckBytes is how far a transfer gets between two checks of the owner's lock.
const lockCheckBytes = 1 << 20

// serveFile moves a file's bytes without passing them through a model.
func (h *HTTP) serveFile(w http.ResponseWriter, r *http.Request, caller tools.Caller) {
	path := strings.TrimPrefix(r.URL.Path, filesRoute)
	transfer := h.download
	switch {
	case path == "/" && r.Method == http.MethodPost && r.Header.Get("Upgrade") == protocol.Upgrade && r.ContentLength == 0:
		h.serveSync(w, r, caller)
		return
	case strings.ContainsRune(path, 0) || slices.Contains(strings.Split(path, "/"), ".."):
		writeError(w, http.StatusBadRequest, "the path after /files must be absolute, without .. or NUL")
		return
	case r.Method == http.MethodPut && r.Header.Get("Content-Range") != "":
		// If the header were ignored, the piece would replace the whole file.
		writeError(w, http.StatusBadRequest, "an upload cannot be resumed, as it lands whole or not at all; send it without Content-Range")
		return
	case r.Method == http.MethodPut:
		transfer = h.upload
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD, PUT")
		writeError(w, http.StatusMethodNotAllowed, "use GET or HEAD to download and PUT to upload")
		return
	}
	caller.Cancelled = context.Background() // nothing but the connection can end a transfer
	out := &transferWriter{ResponseWriter: w, lock: lockChecker{locked: h.Tools.Locked}}
	ctx := tools.WithCaller(r.Context(), caller)
	path = h.Tools.ExactPath(ctx, path)
	err := h.Tools.Transfer(ctx, path, r.Method == http.MethodPut, func(ctx context.Context, files *fileops.Engine) (string, error) {
		return transfer(out, r.WithContext(ctx), files, path)
	})
	if err != nil && out.status == 0 {
		writeError(w, statusOf(err), h.Tools.Explain(err))
	}
}

func (h *HTTP) download(w *transferWriter, r *http.Request, files *fileops.Engine, path string) (changeID string, err error) {
	f, err := files.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	// A browser must never run someone's file as a page of this origin.
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filepath.Base(path)}))
	w.Header().Set("ETag", fmt.Sprintf(`"%x-%x"`, info.ModTime().UnixNano(), info.Size()))
	http.ServeContent(w, r, "", info.ModTime(), f)
	if w.status >= http.StatusBadRequest {
		return "", errors.New(http.StatusText(w.status))
	}
	return "", w.err
}

func (h *HTTP) upload(w *transferWriter, r *http.Request, files *fileops.Engine, path string) (changeID string, err error) {
	result, err := files.WriteFrom(r.Context(), path, io.TeeReader(bodyOf(w, r), &w.lock))
	if err != nil {
		return "", err
	}
	status := http.StatusOK
	if result.Created {
		status = http.StatusCreated
	}
	writeJSON(w, status, struct {
		Path         string `json:"path"`
		BytesWritten int64  `json:"bytes_written"`
		ChangeID     string `json:"change_id,omitempty"`
		Note         string `json:"note,omitempty"`
	}{result.Path, result.Bytes, result.ChangeID, result.Note})
	return result.ChangeID, nil
}

// lockChecker gets a copy of a transfer's bytes, and fails once the owner has locked.
type lockChecker struct {
	locked    func() bool
	unchecked int
}

func (l *lockChecker) Write(p []byte) (int, error) {
	l.unchecked += len(p)
	if l.unchecked >= lockCheckBytes {
		if l.locked() {
			return 0, policy.ErrLocked
		}
		l.unchecked = 0
	}
	return len(p), nil
}

// transferWriter notes how a reply went, which http.ServeContent does not say.
type transferWriter struct {
	http.ResponseWriter
	lock   lockChecker
	status int
	err    error
}

func (w *transferWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *transferWriter) Write(p []byte) (n int, _ error) {
	_, w.err = w.lock.Write(p)
	if w.err == nil {
		n, w.err = w.ResponseWriter.Write(p)
	}
	return n, w.err
}

func (w *transferWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func statusOf(err error) int {
	is := func(causes ...error) bool {
		return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
	}
	switch {
	case is(policy.ErrLocked):
		return http.StatusLocked
	case is(policy.ErrScope, confine.ErrOutside, confine.ErrReadOnly):
		return http.StatusForbidden
	case is(fileops.ErrUpload, syscall.ENAMETOOLONG, syscall.ELOOP):
		return http.StatusBadRequest
	case is(fs.ErrNotExist):
		return http.StatusNotFound
	case is(fs.ErrPermission, syscall.EROFS):
		return http.StatusForbidden
	case is(fileops.ErrIsFolder, fileops.ErrNotRegular, syscall.ENOTDIR):
		return http.StatusConflict
	case is(syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG):
		return http.StatusInsufficientStorage
	}
	return http.StatusInternalServerError
}
