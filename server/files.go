package server

import (
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"termux-mcp/fileops"
	"termux-mcp/internal/policy/audit"
)

const filesRoute = "/files"

// statusWriter notes what http.ServeContent answered.
type statusWriter struct {
	http.ResponseWriter
	status int
	broken bool
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p)
	w.broken = w.broken || err != nil
	return n, err
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// serveFile moves a file's bytes without passing them through a model.
func (h *HTTP) serveFile(plain http.ResponseWriter, r *http.Request) {
	w := &statusWriter{ResponseWriter: plain}
	path := strings.TrimPrefix(r.URL.Path, filesRoute)
	entry := audit.Entry{Time: time.Now(), Peer: peerOf(r), Tool: "download", Path: path}
	var err error
	switch {
	case strings.ContainsRune(path, 0) || slices.Contains(strings.Split(path, "/"), ".."):
		writeError(w, http.StatusBadRequest, "the path after /files must be absolute, without .. or NUL")
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		err = h.download(w, r, path)
	case r.Method == http.MethodPut:
		entry.Tool, err = "upload", h.upload(w, r, path)
	default:
		w.Header().Set("Allow", "GET, HEAD, PUT")
		writeError(w, http.StatusMethodNotAllowed, "use GET or HEAD to download and PUT to upload")
	}
	if err != nil {
		writeError(w, statusOf(err), h.Tools.Explain(err))
	}
	switch {
	case w.broken:
		entry.Outcome = "connection lost"
	case w.status < http.StatusBadRequest:
		entry.Outcome = "ok"
	default:
		entry.Outcome = fmt.Sprint("error ", w.status)
	}
	h.Tools.Audit.Add(entry)
}

func (h *HTTP) download(w http.ResponseWriter, r *http.Request, path string) error {
	f, err := h.Tools.Files.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	// A browser must never run someone's file as a page of this origin.
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filepath.Base(path)}))
	w.Header().Set("ETag", fmt.Sprintf(`"%x-%x"`, info.ModTime().UnixNano(), info.Size()))
	http.ServeContent(w, r, "", info.ModTime(), f)
	return nil
}

func (h *HTTP) upload(w http.ResponseWriter, r *http.Request, path string) error {
	if r.Header.Get("Content-Range") != "" {
		// Taken as it comes, the piece would replace the whole file.
		writeError(w, http.StatusBadRequest, "an upload cannot be resumed, as it lands whole or not at all; send it without Content-Range")
		return nil
	}
	result, err := h.Tools.Files.WriteFrom(r.Context(), path, bodyOf(w, r))
	if err != nil {
		return err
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
	return nil
}

func statusOf(err error) int {
	is := func(causes ...error) bool {
		return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
	}
	switch {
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
