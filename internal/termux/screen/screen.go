// Package screen reads and touches the phone's screen through the adb program. Android's tools for that exit
// with 0 when they fail, so their output is checked, and an action is answered with a new look at the screen.
package screen

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/picture"
	"termux-mcp/internal/termux"
)

const (
	// maxNumber is where the numbers of elements start again, long after the first have left the screen.
	maxNumber        = 9999
	screenshotMemory = 32 << 20 // the file, and the pixels of a large screen
)

// Options configure a Client.
type Options struct {
	Spawner proc.Spawner
	Wait    time.Duration // the longest that one call takes
	Serial  string        // the device; empty means the only one that is connected
	// Reserve waits until there is memory for a screenshot.
	Reserve func(ctx context.Context, bytes int64) (release func(), err error)
}

// Client is safe for concurrent use.
type Client struct {
	opts Options
	// spawn is opts.Spawner.Run, except in tests of timeouts.
	spawn func(ctx context.Context, stdin string, argv ...string) (proc.Output, error)
	// busy lets one call use the screen at a time, as a second uiautomator would crash. It guards the fields below.
	busy chan struct{}

	// A number is never passed on to another element, so one from an old list, or from
	// before another client's call, is refused and cannot hit whatever has replaced its element.
	numbers    map[string]int // by identity, of the latest list
	lastNumber int
	window     image.Rectangle  // the latest that was seen
	rotation   int              // of the latest list
	scales     map[string]scale // by caller, of the latest screenshot that it was sent
}

// scale holds the size of a screenshot as it was sent, and that of the screen.
type scale struct{ sent, screen image.Point }

// New returns a Client. It starts nothing.
func New(o Options) *Client {
	o.Spawner.MaxOutput = maxOutput
	return &Client{opts: o, spawn: o.Spawner.Run, busy: make(chan struct{}, 1), scales: map[string]scale{}}
}

// View is the screen at one moment.
type View struct {
	App      string
	Elements []Element
	Image    *picture.Image
	Note     string
}

// Look lists the screen's elements. It adds a screenshot if asked to, or if there is no list.
// caller is who will later give coordinates in that screenshot.
func (c *Client) Look(ctx context.Context, caller string, withImage bool) (view View, err error) {
	err = c.withDevice(ctx, func(ctx context.Context, d device) error {
		view, err = d.look(ctx, caller, withImage)
		return err
	})
	return view, err
}

// withDevice runs one call on the phone, once no other does, and within the wait.
func (c *Client) withDevice(ctx context.Context, call func(context.Context, device) error) error {
	ctx, cancel := termux.WithinWait(ctx, c.opts.Wait)
	defer cancel()
	select {
	case c.busy <- struct{}{}:
		defer func() { <-c.busy }()
	case <-ctx.Done():
		return fail("the screen stayed busy with other calls, and nothing was done", "send them one at a time")
	}
	d, err := c.connect(ctx)
	if err != nil {
		return err
	}
	return call(ctx, d)
}

func (d device) look(ctx context.Context, caller string, withImage bool) (View, error) {
	app, list, err := d.list(ctx)
	why, noList := errors.AsType[noListError](err)
	if err != nil && !noList {
		return View{}, err
	}
	view := View{App: app, Elements: fitList(list)}
	if missing := len(list) - len(view.Elements); missing > 0 {
		view.Note = fmt.Sprintf("The last %d elements did not fit; reach them by x and y in a screenshot.", missing)
	}
	if !noList && !withImage {
		return view, nil
	}
	view.Image, err = d.screenshot(ctx, caller)
	switch {
	case noList && err != nil:
		return View{}, fmt.Errorf("%w, and %w", why, err)
	case noList:
		view.Note = fmt.Sprintf("There is no list: %s. Act by x and y in this screenshot.", why)
	}
	return view, err
}

// list returns the app in front and its elements, numbered.
func (d device) list(ctx context.Context) (app string, list []Element, err error) {
	h, err := d.dump(ctx)
	if err != nil {
		return "", nil, err
	}
	if h.Rotation != d.rotation {
		clear(d.scales) // the screenshots show the screen the other way up
	}
	app, list = h.Nodes[0].Package, h.elements()
	numbers := map[string]int{}
	for i, e := range list {
		number, known := d.numbers[e.identity]
		if !known {
			d.lastNumber = d.lastNumber%maxNumber + 1
			number = d.lastNumber
		}
		list[i].Number, numbers[e.identity] = number, number
	}
	d.numbers, d.window, d.rotation = numbers, h.Nodes[0].area(), h.Rotation
	if len(list) == 0 {
		err = noListError("the app describes none of its elements")
	}
	return app, list, err
}

func (d device) screenshot(ctx context.Context, caller string) (*picture.Image, error) {
	release, err := d.opts.Reserve(ctx, screenshotMemory)
	defer release()
	if err != nil {
		return nil, err
	}
	out, err := d.execOut(ctx, "screencap -p")
	if err != nil {
		return nil, err
	}
	const fix = "wake the screen and try again; some apps forbid screenshots"
	start := bytes.Index(out, []byte("\x89PNG")) // a phone with two displays prints a warning first
	if start < 0 {
		return nil, fail("there is no screenshot: screencap printed "+quoteTail(out), fix)
	}
	shot, err := picture.Load(ctx, bytes.NewReader(out[start:]))
	if err != nil {
		return nil, fail("the screenshot cannot be read: "+err.Error(), fix)
	}
	size := image.Pt(shot.OriginalWidth, shot.OriginalHeight)
	d.scales[caller], d.window = scale{image.Pt(shot.Width, shot.Height), size}, image.Rectangle{Max: size}
	return &shot, nil
}
