package screen

import (
	"context"
	"errors"
	"fmt"
	"image"
	"maps"
	"slices"
	"strings"

	"termux-mcp/internal/base/remarks"
)

const (
	launcherIntent = "-a android.intent.action.MAIN -c android.intent.category.LAUNCHER"
	// newTask is the flags with which a launcher opens an app, or returns to it.
	newTask       = "0x10200000"
	maxListedApps = 80 // apps in one error
)

// Act does one action, and looks at the screen afterwards. Android does not tell whether an app took any notice of it.
func (c *Client) Act(ctx context.Context, caller string, a Action) (view View, err error) {
	a, err = a.normalize()
	if err != nil {
		return View{}, err
	}
	err = c.withDevice(ctx, func(ctx context.Context, d device) error {
		start, err := d.locate(ctx, caller, a)
		if err != nil {
			return err
		}
		script, stdin, err := d.script(ctx, caller, a, start)
		if err != nil {
			return err
		}
		if err := d.shell(ctx, script, stdin); err != nil {
			return err
		}
		// The action is done, so what fails now is only a note: an error would make the caller repeat it.
		view, err = d.look(ctx, caller, false)
		switch {
		case err != nil:
			view = View{Note: fmt.Sprintf("The action was sent, but its effect is unknown: %v.", err)}
		case start.list != nil && slices.Equal(fitList(start.list), view.Elements):
			view.Note = remarks.Join("The list has not changed.", view.Note)
		}
		return nil
	})
	return view, err
}

// An origin is where on the screen an action starts.
type origin struct {
	point image.Point
	area  image.Rectangle // within which a swipe stays
	list  []Element       // the screen just before, if the action names an element
}

// locate finds where an action starts. It looks an element up in a new list, since the screen may have changed.
func (d device) locate(ctx context.Context, caller string, a Action) (origin, error) {
	if a.At != nil {
		point, err := d.toScreenPoint(caller, *a.At)
		return origin{point: point, area: image.Rectangle{Max: d.scales[caller].screen}}, err
	}
	if a.Element == 0 {
		return origin{area: d.window}, nil
	}
	gone := fail(fmt.Sprintf("element %d is not on the screen now, so nothing was done", a.Element),
		"call screen_look for the present list")
	if !slices.Contains(slices.Collect(maps.Values(d.numbers)), a.Element) {
		return origin{}, gone // checked first, since a new list could give this number to another element
	}
	_, list, err := d.list(ctx)
	if why, noList := errors.AsType[noListError](err); noList {
		err = fail(fmt.Sprintf("element %d cannot be checked, so nothing was done: %s", a.Element, why),
			"call screen_look, and act by x and y")
	}
	if err != nil {
		return origin{}, err
	}
	i := slices.IndexFunc(list, func(e Element) bool { return e.Number == a.Element })
	switch {
	case i < 0:
		return origin{}, gone
	case a.Name == "type" && list[i].Kind != "field" && list[i].Kind != "password":
		return origin{}, fail(fmt.Sprintf("element %d is a %s, not a field", a.Element, list[i].Kind), "tap it if it opens one, then type")
	}
	return origin{tapPoint(list, i), list[i].area, list}, nil
}

// toScreenPoint turns a point in the caller's screenshot into one on the screen.
func (d device) toScreenPoint(caller string, p Point) (image.Point, error) {
	s, known := d.scales[caller]
	if !known {
		return image.Point{}, fail("coordinates are those of a screenshot, and none has been sent of the screen this way up",
			"call screen_look with image")
	}
	if p.X < 0 || p.Y < 0 || p.X >= float64(s.sent.X) || p.Y >= float64(s.sent.Y) {
		return image.Point{}, fail(fmt.Sprintf("%g, %g is outside the screenshot", p.X, p.Y),
			fmt.Sprintf("give pixels within its %d by %d", s.sent.X, s.sent.Y))
	}
	return image.Pt(int(p.X*float64(s.screen.X)/float64(s.sent.X)), int(p.Y*float64(s.screen.Y)/float64(s.sent.Y))), nil
}

// script is the action in the phone's shell. It holds only fixed text and numbers: the caller's text goes in stdin.
func (d device) script(ctx context.Context, caller string, a Action, start origin) (script, stdin string, err error) {
	tap := fmt.Sprintf("input tap %d %d", start.point.X, start.point.Y)
	swipe := func(from, to image.Point, milliseconds int) string {
		return fmt.Sprintf("input swipe %d %d %d %d %d", from.X, from.Y, to.X, to.Y, milliseconds)
	}
	switch a.Name {
	case "tap":
		return tap, "", nil
	case "long_press":
		return swipe(start.point, start.point, 1000), "", nil
	case "swipe":
		from, to, err := d.swipeEnds(caller, a, start)
		return swipe(from, to, 400), "", err
	case "key":
		return "input keyevent KEYCODE_" + a.Text, "", nil
	case "type":
		script = `while IFS= read -r part; do input text "$part" </dev/null || exit; done`
		if a.Element != 0 || a.At != nil {
			script = tap + " </dev/null && sleep 0.3 && " + script // the field needs a moment to take the focus
		}
		// `input text` turns %s into a space and has no escape, so the two are typed apart.
		return script, strings.ReplaceAll(a.Text, "%s", "%\ns") + "\n", nil
	}
	activity, err := d.findApp(ctx, a.Text)
	return `IFS= read -r activity; am start ` + launcherIntent + ` -f ` + newTask + ` -n "$activity"`, activity + "\n", err
}

// swipeEnds returns where a swipe starts and ends. One that has only a direction crosses half of its area, and so keeps clear of the system's edge gestures.
func (d device) swipeEnds(caller string, a Action, start origin) (from, to image.Point, err error) {
	if a.To != nil {
		to, err = d.toScreenPoint(caller, *a.To)
		return start.point, to, err
	}
	area, direction := start.area, directions[a.Text]
	if area.Empty() {
		return from, to, fail("the size of the screen is not known yet", "call screen_look first")
	}
	distance := image.Pt(int(direction.X)*area.Dx()/2, int(direction.Y)*area.Dy()/2)
	from = area.Min.Add(area.Size().Sub(distance).Div(2))
	if a.At != nil {
		from = start.point
	}
	to = from.Add(distance)
	return from, image.Pt(max(area.Min.X, min(to.X, area.Max.X-1)), max(area.Min.Y, min(to.Y, area.Max.Y-1))), nil
}

// findApp returns the activity that opens the one app whose package has name as its whole, its last part, or any part.
func (d device) findApp(ctx context.Context, name string) (string, error) {
	out, err := d.execOut(ctx, "cmd package query-activities --components "+launcherIntent)
	if err != nil {
		return "", err
	}
	activities := map[string]string{}
	for line := range strings.Lines(string(out)) {
		line = strings.TrimSpace(line)
		if app, _, ok := strings.Cut(line, "/"); ok && app != "" && !strings.Contains(line, " ") && activities[app] == "" {
			activities[app] = line
		}
	}
	if len(activities) == 0 {
		return "", fail("the phone lists no apps, and printed "+quoteTail(out), "open the app from the home screen")
	}
	all := slices.Sorted(maps.Keys(activities))
	wanted := strings.ToLower(strings.ReplaceAll(strings.TrimSpace(name), " ", ""))
	cause, candidates := fmt.Sprintf("no app that can be opened has a package like %.80q", name), all
	// These are no regular expressions: ^ and $ are put around each package too, to mark its ends.
	for _, pattern := range []string{"^" + wanted + "$", "." + wanted + "$", wanted} {
		found := slices.DeleteFunc(slices.Clone(all), func(app string) bool {
			return wanted == "" || !strings.Contains("^"+strings.ToLower(app)+"$", pattern)
		})
		if len(found) == 1 {
			return activities[found[0]], nil
		}
		if len(found) > 1 {
			cause, candidates = fmt.Sprintf("several apps have a package like %.80q", name), found
			break
		}
	}
	if len(candidates) > maxListedApps {
		candidates = append(candidates[:maxListedApps], "…")
	}
	return "", fail(cause, "give one of these as text: "+strings.Join(candidates, ", "))
}
