package screen

import (
	"cmp"
	"fmt"
	"image"
	"path"
	"slices"
	"strconv"
	"strings"

	"termux-mcp/internal/base/chars"
)

const (
	maxListBytes = 3700 // with the rest of a reply, under 4 KB
	maxMerged    = 4    // texts inside a button that join its label; if there are more, each gets its own line
)

// Element is something on the screen that is worth reading or touching.
type Element struct {
	Number int    `json:"number" doc:"For screen_act; an element keeps it while it stays on the screen"`
	Kind   string `json:"kind" doc:"text, button, field, password, switch or list"`
	Label  string `json:"label,omitempty" doc:"What it says, or else # and its id"`
	State  string `json:"state,omitempty" doc:"Any of on, off, selected, focused, empty and disabled"`

	area      image.Rectangle
	signature string // its app, kind, id and label, without what typing or ticking changes
	identity  string // the signature, and as much of its surroundings as tells it from any other
}

// String is the element's line in a list. The label is quoted, so that no text on the screen can pass for another line.
func (e Element) String() string {
	line := strconv.Itoa(e.Number) + " " + e.Kind
	if e.Label != "" {
		line += " " + strconv.Quote(e.Label)
	}
	return strings.TrimSpace(line + " " + e.State)
}

func (n node) kind() string {
	switch {
	case n.Password:
		return "password"
	case strings.HasSuffix(n.Class, "EditText") || strings.HasSuffix(n.Class, "AutoCompleteTextView"):
		return "field"
	case n.Checkable:
		return "switch"
	case n.Clickable || n.LongClickable && !n.Scrollable:
		return "button"
	case n.Scrollable:
		return "list"
	}
	return "text"
}

// elements lists a window in reading order. Most nodes are layout, and get no line.
func (h hierarchy) elements() []Element {
	list := collect(h.Nodes)
	setIdentities(list)
	return list
}

func collect(nodes []node) []Element {
	var list []Element
	for _, n := range nodes {
		var inside []Element
		if !n.Password {
			inside = collect(n.Nodes)
		}
		e, rest := n.element(inside)
		if e.area.Empty() || e.Kind == "text" && e.Label == "" {
			list = append(list, inside...)
		} else {
			list = append(append(list, e), rest...)
		}
	}
	return list
}

// element describes a node, and returns those of the elements inside it that it has not taken into its label.
func (n node) element(inside []Element) (Element, []Element) {
	e := Element{Kind: n.kind(), State: n.state(), area: n.area()}
	var texts, inner []string
	for _, child := range inside {
		if child.Kind == "text" {
			inner = append(inner, child.Label)
		}
	}
	editable := e.Kind == "field" || e.Kind == "password"
	switch {
	case n.Password:
		texts = []string{n.Hint} // some apps give the password away in the text or the description
	case editable:
		texts = []string{n.Description, cmp.Or(n.Text, n.Hint)}
	default:
		texts = []string{n.Text, n.Description}
	}
	if e.Kind != "text" && e.Kind != "list" && len(inner) <= maxMerged {
		texts = append(texts, inner...)
		inside = slices.DeleteFunc(slices.Clone(inside), func(child Element) bool { return child.Kind == "text" })
	}
	e.Label = joinTexts(texts)
	if e.Label == "" && e.Kind != "text" && n.ID != "" {
		e.Label = "#" + path.Base(n.ID) // of package:id/name
	}
	e.signature = fmt.Sprintf("%q", []string{n.Package, e.Kind, n.ID, e.Label})
	if editable {
		e.signature = fmt.Sprintf("%q", []string{n.Package, e.Kind, n.ID, n.Hint})
	}
	return e, inside
}

func joinTexts(texts []string) string {
	var kept []string
	for _, text := range texts {
		text = strings.TrimSpace(text)
		if text != "" && !slices.Contains(kept, text) {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, " | ")
}

func (n node) state() string {
	var words []string
	add := func(applies bool, word string) {
		if applies {
			words = append(words, word)
		}
	}
	add(n.Checkable && n.Checked, "on")
	add(n.Checkable && !n.Checked, "off")
	add(n.Selected, "selected")
	add(n.Focused, "focused")
	add(n.kind() == "field" && (n.Text == "" || n.Text == n.Hint), "empty")
	add(n.Enabled == "false", "disabled")
	return strings.Join(words, " ")
}

// setIdentities gives each element an identity that stays the same when it scrolls, but not when its meaning changes:
// "Delete" under another question, or in another row, is another element. So an identity includes the nearest unique
// signature before the element and, if its own is not unique, the nearest after it. Failing that, it includes the position.
func setIdentities(list []Element) {
	signatures := map[string]int{}
	for _, e := range list {
		signatures[e.signature]++
	}
	before := ""
	for i, e := range list {
		list[i].identity = before + e.signature
		if signatures[e.signature] == 1 {
			before = e.signature
		}
	}
	after := ""
	identities := map[string]int{}
	for i, e := range slices.Backward(list) {
		if signatures[e.signature] == 1 {
			after = e.signature
		} else {
			list[i].identity += after
		}
		identities[list[i].identity]++
	}
	for i, e := range list {
		if identities[e.identity] > 1 {
			list[i].identity += e.area.String()
		}
	}
}

// fitList shortens the longest labels until the list is small enough, and only then leaves out its end.
func fitList(list []Element) []Element {
	var shown []Element
	for limit := 2048; limit >= 32 && len(shown) < len(list); limit /= 2 {
		shown = nil
		size := 0
		for _, e := range list {
			e.Label = chars.Clip(e.Label, limit)
			if size += len(e.String()) + 1; size > maxListBytes {
				break
			}
			shown = append(shown, e)
		}
	}
	return shown
}

// tapPoint is where to touch an element: its middle, unless a button of its own, or one that floats over it, lies there.
func tapPoint(list []Element, i int) image.Point {
	area := list[i].area
	at := func(x, y int) image.Point { return area.Min.Add(image.Pt(area.Dx()*x/8, area.Dy()*y/8)) }
	for _, point := range []image.Point{at(4, 4), at(2, 4), at(6, 4), at(4, 2), at(4, 6), at(1, 1), at(7, 7)} {
		covers := func(e Element) bool { return e.Kind != "text" && e.Kind != "list" && point.In(e.area) }
		if !slices.ContainsFunc(list[i+1:], covers) {
			return point
		}
	}
	return at(4, 4)
}
