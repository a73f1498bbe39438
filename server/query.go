package server

import (
	"errors"
	"fmt"
	"net/url"

	"termux-mcp/internal/config"
)

const minPageBytes = 1024

// query is what a client's URL asks for. `connect` uses it to work around each client's limits.
type query struct {
	replies    config.Replies
	page       config.Size
	legacyOnly bool
	noProgress bool
	// cancelsConnected ignores a cancellation that comes after its request's connection has ended.
	cancelsConnected bool
}

// parseQuery ignores parameters that are not ours, since tunnels and clients add their own.
func parseQuery(values url.Values) (q query, err error) {
	if form := values.Get("replies"); form != "" && q.replies.UnmarshalText([]byte(form)) != nil {
		return q, errors.New("replies must be text or json")
	}
	if size := values.Get("page"); size != "" && (q.page.UnmarshalText([]byte(size)) != nil || q.page < minPageBytes) {
		return q, fmt.Errorf("page must be a size of at least %d bytes, such as 32K", minPageBytes)
	}
	switch values.Get("revisions") {
	case "", "all":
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
