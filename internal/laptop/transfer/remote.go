package transfer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"termux-mcp/internal/laptop/link"
)

const (
	maxReplyBytes = 32 << 20
	// stallTimeout ends a request in which no byte moves although the link is alive, as when Android
	// has frozen the daemon. It leaves the phone time to flush a large upload.
	stallTimeout = 3 * time.Minute
)

// ask sends a request and hands its response to read. It keeps the connection for the next one.
func (t *Transfer) ask(ctx context.Context, request link.Request, read func(*http.Response) error) error {
	if !t.conn.Usable() {
		l, err := t.Link()
		if err != nil {
			return broken{err}
		}
		t.conn, err = l.Dial(ctx)
		if err != nil {
			return broken{err}
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("nothing has moved for %v", stallTimeout)) })
	defer stall.Stop()
	request.Body = watched{io.NopCloser(request.Body), stall}
	response, err := t.conn.Do(ctx, request)
	if err == nil {
		response.Body = watched{response.Body, stall}
		err = read(response)
		response.Body.Close()
	} else {
		err = broken{fmt.Errorf("the link to %s broke: %w", t.conn.Address, err)}
	}
	if err != nil {
		t.conn.Close() // part of the request or the response may still be in it
	}
	return err
}

// watched is a body that puts off a timer as long as it moves.
type watched struct {
	io.ReadCloser
	stall *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.stall.Reset(stallTimeout)
	return w.ReadCloser.Read(p)
}

func fileURL(remote string) url.URL { return url.URL{Path: "/files" + remote} }

// stat describes a path on the phone. Where the phone will not say, the copy itself gets the reason.
func (t *Transfer) stat(ctx context.Context, remote string) (e entry, missing bool, err error) {
	err = t.ask(ctx, link.Request{Method: http.MethodHead, Target: fileURL(remote)}, func(response *http.Response) error {
		e.isFolder, missing = response.StatusCode == http.StatusConflict, response.StatusCode == http.StatusNotFound
		if response.StatusCode == http.StatusOK {
			e.size = response.ContentLength
		}
		return nil
	})
	return e, missing, err
}

// absolute resolves a path on the phone as the tools do: ~ is its home, and a relative path starts
// in the daemon's starting folder.
func (t *Transfer) absolute(ctx context.Context, given string) (string, error) {
	// The laptop's shell has put its own home in place of an unquoted ~. The phone has no such folder.
	home, _ := os.UserHomeDir()
	rest, underHome := strings.CutPrefix(filepath.ToSlash(given)+"/", filepath.ToSlash(home)+"/")
	if underHome && len(home) > 1 {
		_, missing, err := t.stat(ctx, path.Join("/", filepath.ToSlash(home)))
		if err != nil {
			return "", err
		}
		if missing {
			given = "~/" + rest
		}
	}
	if path.IsAbs(given) {
		return path.Clean(given), nil
	}
	base := "."
	if given == "~" || strings.HasPrefix(given, "~/") {
		base, given = "~", given[1:]
	}
	var start listing
	err := t.call(ctx, "list_dir", toolArgs{Path: base}, &start)
	return path.Join(start.Path, given), err
}

type toolArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitempty"`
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

// call runs one of the daemon's tools, and decodes its result into page, which may be nil.
func (t *Transfer) call(ctx context.Context, tool string, args toolArgs, page *listing) error {
	encoded, _ := json.Marshal(args) // a string and a number cannot fail
	message := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, encoded)
	request := link.Request{
		Method: http.MethodPost, Target: url.URL{Path: "/mcp", RawQuery: "replies=json"},
		Body: bytes.NewReader(message), Length: int64(len(message)),
	}
	return t.ask(ctx, request, func(response *http.Response) error {
		if response.StatusCode != http.StatusOK {
			return t.refusal(response)
		}
		var reply struct {
			Error  struct{ Message string }
			Result struct {
				IsError bool
				Content []struct{ Text string }
			}
		}
		body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
		if err := cmp.Or(err, json.Unmarshal(body, &reply)); err != nil {
			return broken{fmt.Errorf("the phone's answer did not arrive whole: %w", err)}
		}
		switch content := reply.Result.Content; {
		case len(content) == 0:
			return broken{fmt.Errorf("the phone needs the toolset `files` in MCP_TOOLSETS: %s", reply.Error.Message)}
		case reply.Result.IsError:
			return toolError(content[0].Text)
		case page != nil:
			return json.Unmarshal([]byte(content[0].Text), page)
		}
		return nil
	})
}

// toolError takes the words out of a failed tool's JSON reply.
func toolError(text string) error {
	var failure struct{ Error string }
	if json.Unmarshal([]byte(text), &failure) == nil && failure.Error != "" {
		text = failure.Error
	}
	return errors.New(strings.TrimPrefix(text, "Error: "))
}
