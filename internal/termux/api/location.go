package api

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// maxPositionAge is the age up to which the phone's last known position counts as current.
const maxPositionAge = 30 * time.Second

type position struct {
	Latitude  *float64 `json:"latitude"`
	ElapsedMs int64    `json:"elapsedMs"`
}

func (c *Client) locate(ctx context.Context, provider, request string) (time.Duration, json.RawMessage, error) {
	cmd := command{argv: []string{"termux-location", "-p", provider, "-r", request}, notOnPlay: true}
	if request == "once" {
		cmd.timeoutFix = "turn on Location on the phone, and try again outdoors or with Termux in the foreground"
	}
	p, raw, err := runJSON(ctx, c, cmd, func(p position) bool { return p.Latitude != nil })
	return time.Duration(p.ElapsedMs) * time.Millisecond, raw, err
}

// location asks first for the last known position, which comes at once and so tells a missing app from a missing
// signal. For a new one it tries the network before GPS, the command's default, which never answers indoors.
func (c *Client) location(ctx context.Context, _ string) (Result, error) {
	age, last, err := c.locate(ctx, "passive", "last")
	if err == nil && age <= maxPositionAge {
		return Result{JSON: last}, nil
	}
	if err != nil && kindOf(err) != Failed { // Failed is also how the app says that it knows no position
		return Result{}, err
	}
	networkCtx, cancel := context.WithTimeout(ctx, remaining(ctx)/3)
	defer cancel()
	_, current, err := c.locate(networkCtx, "network", "once")
	if err != nil {
		_, current, err = c.locate(ctx, "gps", "once")
	}
	if err != nil && last != nil && !cancelled(ctx) {
		return Result{JSON: last, Note: fmt.Sprintf("no new position came; this one is %v old", age.Round(time.Second))}, nil
	}
	return Result{JSON: current}, err
}
