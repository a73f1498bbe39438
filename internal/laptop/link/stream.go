package link

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"termux-mcp/internal/protocol"
)

// upgradeTimeout covers the daemon's own attempts to reach a forwarded port.
const upgradeTimeout = 20 * time.Second

// ErrTooOld is a daemon that lacks a route.
var ErrTooOld = errors.New("termux-mcp on the phone is too old for this; upgrade it there")

// Stream opens one of the routes that take protocol.Upgrade, and says at which address.
func (l *Link) Stream(ctx context.Context, target url.URL) (_ protocol.Stream, address string, err error) {
	conn, err := l.Dial(ctx)
	if err != nil {
		return nil, "", err
	}
	ctx, cancel := context.WithTimeout(ctx, upgradeTimeout)
	defer cancel()
	header := http.Header{"Connection": {"Upgrade"}, "Upgrade": {protocol.Upgrade}}
	response, err := conn.Do(ctx, Request{Method: http.MethodPost, Target: target, Header: header})
	if err != nil {
		conn.Close()
		return nil, "", fmt.Errorf("the link to %s broke: %w", conn.Address, err)
	}
	if stream, upgraded := response.Body.(protocol.Stream); upgraded {
		return stream, conn.Address, nil
	}
	defer conn.Close()
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, "", ErrTooOld
	}
	return nil, "", conn.Refusal(response.StatusCode, response.Body)
}
