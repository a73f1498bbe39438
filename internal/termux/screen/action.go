package screen

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxTyped is the longest text to type. Each character is a key press, and a slow app drops those of a flood.
const maxTyped = 1000

// Point is a position in the latest screenshot, in the pixels of the image that the caller got.
type Point struct{ X, Y float64 }

// Action is one thing to do on the screen.
type Action struct {
	Name    string // one of Actions
	Element int    // 0 is none
	At, To  *Point
	Text    string // what to type, the key, the app, or the direction of a swipe
}

// Actions lists what Act does.
func Actions() []string { return []string{"tap", "long_press", "swipe", "type", "key", "open_app"} }

// keys gives Android's name for each of ours. `input keyevent` takes any name without complaint, so only these pass.
var keys = map[string]string{
	"back": "BACK", "home": "HOME", "recents": "APP_SWITCH", "notifications": "NOTIFICATION", "menu": "MENU", "search": "SEARCH",
	"enter": "ENTER", "tab": "TAB", "space": "SPACE", "escape": "ESCAPE", "backspace": "DEL", "delete": "FORWARD_DEL",
	"up": "DPAD_UP", "down": "DPAD_DOWN", "left": "DPAD_LEFT", "right": "DPAD_RIGHT", "page_up": "PAGE_UP", "page_down": "PAGE_DOWN",
	"line_start": "MOVE_HOME", "line_end": "MOVE_END", "cut": "CUT", "copy": "COPY", "paste": "PASTE",
	"wakeup": "WAKEUP", "sleep": "SLEEP", "volume_up": "VOLUME_UP", "volume_down": "VOLUME_DOWN", "play_pause": "MEDIA_PLAY_PAUSE",
}

// directions are those in which the finger moves, which is the opposite of scrolling.
var directions = map[string]Point{"up": {0, -1}, "down": {0, 1}, "left": {-1, 0}, "right": {1, 0}}

// FoldName gives a name its one spelling: "Long-Press" becomes "long_press".
func FoldName(text string) string {
	return strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(strings.TrimSpace(text)))
}

// normalize returns the action with its names in their one spelling, or what is wrong with it whatever the screen shows.
func (a Action) normalize() (Action, error) {
	a.Name = FoldName(a.Name)
	located := a.Element != 0 || a.At != nil
	var err error
	switch {
	case !slices.Contains(Actions(), a.Name):
		err = fail(fmt.Sprintf("unknown action %.40q", a.Name), "use one of: "+strings.Join(Actions(), ", "))
	case a.Element != 0 && a.At != nil:
		err = fail("both element and x, y are given", "give one of them")
	case a.To != nil && a.Name != "swipe":
		err = fail(a.Name+" takes no to_x or to_y", "leave them out, or use swipe")
	case a.Name == "swipe":
		a.Text = FoldName(a.Text)
		if _, known := directions[a.Text]; known == (a.To != nil) || !known && a.Text != "" || a.To != nil && !located {
			err = fail("swipe lacks a clear start or end",
				"give the finger's direction as text (up, down, left or right), or else x, y, to_x and to_y")
		}
	case a.Name == "type":
		err = checkTyped(a.Text)
	case a.Name == "tap" || a.Name == "long_press":
		if !located || a.Text != "" {
			err = fail(a.Name+" needs a position, and no text", "give element, or x and y")
		}
	case located:
		err = fail(a.Name+" takes only text", "leave out element, x and y")
	case a.Name == "key":
		a.Text, err = androidKey(a.Text)
	}
	return a, err
}

func androidKey(name string) (string, error) {
	android := strings.TrimPrefix(strings.ToUpper(FoldName(name)), "KEYCODE_")
	for ours, theirs := range keys {
		if FoldName(name) == ours || android == theirs {
			return theirs, nil
		}
	}
	return "", fail(fmt.Sprintf("unknown key %.40q", name),
		"give one of these as text: "+strings.Join(slices.Sorted(maps.Keys(keys)), ", "))
}

// checkTyped refuses what Android cannot type. That includes a line break, which would press Enter and might send half a message.
func checkTyped(text string) error {
	const paste = "put the text on the clipboard (device_do), and send the key paste"
	i := strings.IndexFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	switch {
	case text == "":
		return fail("text is missing", "give the text to type")
	case i >= 0:
		return fail(fmt.Sprintf("adb types only one line of ASCII, and character %d is something else", i+1),
			paste+"; Enter is the key enter")
	case len(text) > maxTyped:
		return fail(fmt.Sprintf("the text has %d characters, over the limit of %d", len(text), maxTyped), paste)
	}
	return nil
}
