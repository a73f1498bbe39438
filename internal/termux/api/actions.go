package api

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

// action is one entry of Get or of Do, whichever of get and do it sets.
type action struct {
	name  string
	takes string // its arguments: name, text, title, path
	get   getter
	do    func(Args) (command, error) // checks the arguments; the command prints nothing when it works
	note  string                      // goes with every success of do
}

type getter func(c *Client, ctx context.Context, name string) (Result, error)

const needsOverlay = `nothing appears while Termux is in the background, unless it may "Display over other apps"`

func actions() []action {
	return []action{
		{name: "battery", get: readJSON(isObject, command{argv: []string{"termux-battery-status"}})},
		{name: "clipboard", get: (*Client).clipboard},
		{name: "location", get: (*Client).location},
		{name: "wifi", get: readJSON(isObject, command{argv: []string{"termux-wifi-connectioninfo"}, notOnPlay: true})},
		{name: "volume", get: readJSON(isList, command{argv: []string{"termux-volume"}})},
		{name: "sensor", takes: "name", get: (*Client).sensor},
		{name: "photo", takes: "name", get: (*Client).photo},

		{name: "notify", takes: "text title", do: notify},
		{name: "toast", takes: "text", do: toast},
		{name: "speak", takes: "text", do: speak},
		{name: "clipboard", takes: "text", do: setClipboard},
		{name: "open_url", takes: "text", do: openURL, note: needsOverlay},
		{name: "share", takes: "text title path", do: share, note: needsOverlay},
		{name: "vibrate", takes: "text", do: vibrate, note: "a phone in silent mode does not vibrate"},
		{name: "torch_on", do: torch("on")},
		{name: "torch_off", do: torch("off")},
	}
}

// GetNames lists what Get reads.
func GetNames() []string { return names(true) }

// DoNames lists what Do performs.
func DoNames() []string { return names(false) }

func names(get bool) []string {
	var list []string
	for _, a := range actions() {
		if (a.get != nil) == get {
			list = append(list, a.name)
		}
	}
	return list
}

func find(get bool, name string) (action, error) {
	wanted := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
	for _, a := range actions() {
		if (a.get != nil) == get && a.name == wanted {
			return a, nil
		}
	}
	noun := "action"
	if get {
		noun = "reading"
	}
	return action{}, badInput(fmt.Sprintf("unknown %s %s", noun, excerpt(name)), "use one of: "+strings.Join(names(get), ", "))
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
