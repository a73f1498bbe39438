package server

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"termux-mcp/internal/config"
)

const (
	minPageBytes   = 1024
	maxWaitSeconds = 86400
)

// query is what a client's URL asks for. `connect` uses it to work around each client's limits.
type query struct {
	replies    config.Replies
	page       config.Size
	legacyOnly bool
	// prefersLegacy is for /mcp/TOKEN, which is mostly used through a proxy that may close a connection at any time.
	// Discovery then offers only the older revisions, and in a newer one a closed connection does not cancel its call.
	prefersLegacy bool
	wait          time.Duration // caps each wait, for a client with a deadline
	noProgress    bool
	// cancelsConnected ignores a cancellation that comes after its request's connection has ended.
	cancelsConnected bool
}

// parseQuery ignores parameters that are not ours, since tunnels and clients add their own.
func parseQuery(u *url.URL) (q query, err error) {
	values := u.Query()
	if form := values.Get("replies"); form != "" && q.replies.UnmarshalText([]byte(form)) != nil {
		return q, errors.New("replies must be text or json")
	}
	if size := values.Get("page"); size != "" && (q.page.UnmarshalText([]byte(size)) != nil || q.page < minPageBytes) {
		return q, fmt.Errorf("page must be a size of at least %d bytes, such as 32K", minPageBytes)
	}
	if text := values.Get("wait"); text != "" {
		seconds, err := strconv.ParseFloat(text, 64)
		if err != nil || !(seconds >= 1 && seconds <= maxWaitSeconds) {
			return q, fmt.Errorf("wait must be a number of seconds from 1 to %d", maxWaitSeconds)
		}
		q.wait = time.Duration(seconds * float64(time.Second))
	}
	switch values.Get("revisions") {
	case "":
		q.prefersLegacy = strings.TrimSuffix(u.Path, "/") != "/mcp"
	case "all":
	case "legacy":
		q.legacyOnly = true
	default:
		return q, errors.New("revisions must be legacy or all")
	}
	switch values.Get("cancel") {
	case "", "always":
	case "connected":
		q.cancelsConnected = true
	default:
		return q, errors.New("cancel must be connected or always")
	}
	progress := config.Switch(true)
	if value := values.Get("progress"); value != "" && progress.UnmarshalText([]byte(value)) != nil {
		return q, errors.New("progress must be on or off")
	}
	q.noProgress = !bool(progress)
	return q, nil
}
