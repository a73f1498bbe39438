package api

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

// feature is one thing that Get, Do or Messages offers. It sets one of get, do and list.
type feature struct {
	name  string
	takes string // its arguments: name, text, title, path
	get   getter
	do    func(Args) (command, error) // checks the arguments; the command prints nothing when it works
	note  string                      // why do may have had no effect although it succeeded
	list  lister
}

// group says which of the three methods offers a feature. Its value is the word for that in an error.
type group string

const (
	getGroup  group = "reading"
	doGroup   group = "action"
	listGroup group = "list"
)

func (f feature) group() group {
	switch {
	case f.get != nil:
		return getGroup
	case f.do != nil:
		return doGroup
	}
	return listGroup
}

type getter func(c *Client, ctx context.Context, name string) (Result, error)

// These notes say why an action that succeeded may have had no effect.
const (
	overlayNote = `nothing appears while Termux is in the background, unless it may "Display over other apps"`
	notifyNote  = "Android does not report whether it appeared; it does not if Termux:API's notifications are turned off"
	speechNote  = "Android does not report whether it was heard; it is not if the phone is muted or has no speech engine"
	torchNote   = "Android does not report whether the light changed; it does not if there is no flash or the camera is in use"
)

func features() []feature {
	return []feature{
		{name: "battery", get: readJSON(isObject, command{argv: []string{"termux-battery-status"}})},
		{name: "clipboard", get: (*Client).clipboard},
		{name: "location", get: (*Client).location},
		{name: "wifi", get: readJSON(isObject, command{argv: []string{"termux-wifi-connectioninfo"}, notOnPlay: true})},
		{name: "volume", get: readJSON(isList, command{argv: []string{"termux-volume"}})},
		{name: "sensor", takes: "name", get: (*Client).sensor},
		{name: "photo", takes: "name", get: (*Client).photo},

		{name: "notify", takes: "text title", do: notify, note: notifyNote},
		{name: "toast", takes: "text", do: toast, note: notifyNote},
		{name: "speak", takes: "text", do: speak, note: speechNote},
		{name: "clipboard", takes: "text", do: setClipboard},
		{name: "open_url", takes: "text", do: openURL, note: overlayNote},
		{name: "share", takes: "text title path", do: share, note: overlayNote},
		{name: "vibrate", takes: "text", do: vibrate, note: "a phone in silent mode does not vibrate"},
		{name: "torch_on", do: torch("on"), note: torchNote},
		{name: "torch_off", do: torch("off"), note: torchNote},

		{name: "notifications", list: (*Client).notifications},
		{name: "sms", list: (*Client).sms},
		{name: "calls", list: (*Client).calls},
		{name: "contacts", list: (*Client).contacts},
	}
}

// GetNames lists what Get reads.
func GetNames() []string { return names(getGroup) }

// DoNames lists what Do performs.
func DoNames() []string { return names(doGroup) }

// ListNames lists what Messages reads.
func ListNames() []string { return names(listGroup) }

func names(g group) []string {
	var list []string
	for _, f := range features() {
		if f.group() == g {
			list = append(list, f.name)
		}
	}
	return list
}

func find(g group, name string) (feature, error) {
	wanted := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
	for _, f := range features() {
		if f.group() == g && f.name == wanted {
			return f, nil
		}
	}
	return feature{}, badInput(fmt.Sprintf("unknown %s %s", g, excerpt(name)), "use one of: "+strings.Join(names(g), ", "))
}

type object = map[string]json.RawMessage

func isObject(o object) bool { return len(o) > 0 }
func isList(l []object) bool { return len(l) > 0 }

// readJSON is the getter for a command whose JSON is passed on whole, as its fields vary with the phone.
func readJSON[T any](valid func(T) bool, cmd command) getter {
	return func(c *Client, ctx context.Context, _ string) (Result, error) {
		_, raw, err := runJSON(ctx, c, cmd, valid)
		return Result{JSON: raw}, err
	}
}

// clipboard looks for no error in the output: any text at all may have been copied.
func (c *Client) clipboard(ctx context.Context, _ string) (Result, error) {
	out, err := c.run(ctx, command{argv: []string{"termux-clipboard-get"}})
	if err != nil {
		return Result{}, err
	}
	if len(out.Stdout) == 0 {
		return Result{Note: "the clipboard is empty, or hidden: from Android 10, Termux reads it only in the foreground"}, nil
	}
	return Result{Text: string(out.Stdout)}, nil
}
