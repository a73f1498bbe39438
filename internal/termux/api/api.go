// Package api reads and controls the phone through the Termux:API commands. Those hang without their companion app
// and exit 0 when they fail, so each one runs under a deadline and its output is checked.
package api

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/termux"
)

const (
	defaultWait = 25 * time.Second
	// answerWait is for commands that answer at once. It allows for a cold start of the app.
	answerWait = 8 * time.Second
)

// Options configure a Client.
type Options struct {
	Spawner  proc.Spawner
	Wait     time.Duration // the longest that one call takes, clean-up included; default 25 s
	Play     bool          // this is the Google Play build of Termux
	PhotoDir string        // made on first use; holds the latest photos
}

// Client is safe for concurrent use. Its methods fail with an *Error, or with the context's error once the
// caller cancels.
type Client struct {
	opts Options
	// spawn is opts.Spawner.Run, except in tests of timeouts.
	spawn func(ctx context.Context, stdin string, argv ...string) (proc.Output, error)
	// The app serves one sensor reading and one photo at a time; a second caller would hang or fail.
	sensorBusy, cameraBusy chan struct{}
}

// New returns a Client. It starts nothing.
func New(o Options) *Client {
	if o.Wait <= 0 {
		o.Wait = defaultWait
	}
	return &Client{opts: o, spawn: o.Spawner.Run, sensorBusy: make(chan struct{}, 1), cameraBusy: make(chan struct{}, 1)}
}

// Result is what Get read. Only one of JSON, Text and Path is set, and none for an empty clipboard.
type Result struct {
	JSON json.RawMessage // a compact object or array
	Text string          // the clipboard, unchanged
	Path string          // a photo, as a JPEG file
	Note string          // what a reader needs to know about this result, if anything
}

// Args are the arguments of Do. One that the action does not take is an error.
type Args struct {
	Text, Title, Path string
}

// Get reads one of GetNames. name picks the sensor or the camera.
func (c *Client) Get(ctx context.Context, what, name string) (Result, error) {
	f, err := find(getGroup, what)
	if err != nil {
		return Result{}, err
	}
	name = strings.TrimSpace(name)
	if name != "" && !strings.Contains(f.takes, "name") {
		return Result{}, badInput(f.name+" takes no name", "leave it out")
	}
	ctx, cancel := c.withinWait(ctx)
	defer cancel()
	return f.get(c, ctx, name)
}

// Do performs one of DoNames. The note, often empty, says why Android may have ignored it without telling.
func (c *Client) Do(ctx context.Context, name string, args Args) (note string, err error) {
	f, err := find(doGroup, name)
	if err != nil {
		return "", err
	}
	for _, arg := range [][2]string{{"text", args.Text}, {"title", args.Title}, {"path", args.Path}} {
		if arg[1] != "" && !strings.Contains(f.takes, arg[0]) {
			return "", badInput(f.name+" takes no "+arg[0], "leave it out")
		}
	}
	if err := checkText(args.Text); err != nil {
		return "", err
	}
	cmd, err := f.do(args)
	if err != nil {
		return "", err
	}
	ctx, cancel := c.withinWait(ctx)
	defer cancel()
	if cmd.timeoutFix != "" {
		if err := c.probeBefore(ctx, cmd); err != nil {
			return "", err
		}
	}
	if err := c.runSilent(ctx, cmd); err != nil {
		return "", err
	}
	return f.note, nil
}

// Probe reports whether Termux:API answers. It asks for the battery, which needs no permission and which every
// build has. A deadline on ctx shortens the wait.
func (c *Client) Probe(ctx context.Context) error {
	_, err := c.Get(ctx, "battery", "")
	return err
}

// probeBefore checks that the app answers before a slow command runs, so that a missing app is not taken for slow work.
// A missing package is left for the command itself to report.
func (c *Client) probeBefore(ctx context.Context, cmd command) error {
	if _, err := c.opts.Spawner.LookPath(cmd.argv[0]); err != nil {
		return nil
	}
	return c.Probe(ctx)
}

func (c *Client) withinWait(ctx context.Context) (context.Context, context.CancelFunc) {
	return termux.WithinWait(ctx, c.opts.Wait)
}

// remaining is the time left on a context from withinWait.
func remaining(ctx context.Context) time.Duration {
	deadline, _ := ctx.Deadline()
	return time.Until(deadline)
}

// acquire waits for sole use of a device. The caller receives from busy when it is done.
func acquire(ctx context.Context, busy chan<- struct{}, device string) error {
	select {
	case busy <- struct{}{}:
		return nil
	case <-ctx.Done():
		if cancelled(ctx) {
			return ctx.Err()
		}
		return &Error{Timeout, fmt.Sprintf("the %s stayed busy with other calls", device), "try again"}
	}
}
