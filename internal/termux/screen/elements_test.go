package screen

import (
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"

	"termux-mcp/internal/termux/screen/screentest"
)

type widget = screentest.Node

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q lacks %q", text, word)
		}
	}
}

func text(label string, row int) widget {
	return widget{Class: "TextView", Text: label, Area: screentest.Row(row)}
}

func button(label string, row int) widget {
	return widget{Class: "Button", Text: label, Flags: "clickable", Area: screentest.Row(row)}
}

func elementsOf(t *testing.T, window string) []Element {
	t.Helper()
	h, err := parse([]byte("WARNING: linker: something\n" + window + "UI hierchary dumped to: /dev/tty\n"))
	must(t, err)
	list := h.elements()
	for i := range list {
		list[i].Number = i + 1
	}
	return list
}

func listOf(t *testing.T, views ...widget) []Element {
	t.Helper()
	return elementsOf(t, screentest.Window("org.example.app", views...))
}

func lines(list []Element) (text string) {
	for _, e := range list {
		text += e.String() + "\n"
	}
	return text
}

func TestAFormIsListedWithoutItsPassword(t *testing.T) {
	const want = `1 text "Sign in"
2 field "#user" empty
3 password "#secret"
4 switch "Remember me" off
5 button "Next"
`
	list := elementsOf(t, screentest.SignIn(""))
	if got := lines(list); got != want || strings.Contains(fmt.Sprintf("%#v", list), screentest.Password) {
		t.Errorf("got\n%s", got)
	}
}

func TestOnlyWhatIsWorthReadingOrTouchingGetsALine(t *testing.T) {
	row := screentest.Row
	got := lines(listOf(t,
		widget{Class: "ImageView", Area: row(0)},
		widget{Class: "TextView", Text: "out of sight"},
		widget{Class: "ImageButton", Description: "Menu", Flags: "clickable disabled", Area: row(0)},
		widget{Class: "ListView", ID: "chats", Flags: "scrollable long-clickable", Area: image.Rect(0, 100, 1080, 900), Inside: []widget{
			{Class: "LinearLayout", Description: "Wi-Fi", Flags: "clickable selected", Area: row(1), Inside: []widget{
				text("Wi-Fi", 1), text("Home", 1), {Class: "Switch", Flags: "checkable checked", Area: row(1)},
			}},
		}},
		text("two\n9 button \"Pay\" \u202e 表📱", 2),
		widget{Class: "WebView", Flags: "clickable", Area: row(3), Inside: []widget{
			text("a", 3), text("b", 3), text("c", 3), text("d", 3), text("e", 3),
		}},
	))
	contains(t, got, `1 button "Menu" disabled
2 list "#chats"
3 button "Wi-Fi | Home" selected
4 switch on
5 text "two\n9 button \"Pay\" \u202e 表📱"
6 button
7 text "a"
`)
}

func TestTheListOf300NodesIsUnder4KB(t *testing.T) {
	var rows, buttons []widget
	for i := range 60 { // five nodes each
		area := screentest.Row(i % 24)
		rows = append(rows, widget{Class: "LinearLayout", Flags: "clickable", Area: area, Inside: []widget{
			{Class: "ImageView", Area: area},
			{Class: "LinearLayout", Area: area,
				Inside: []widget{text(fmt.Sprint("Contact ", i), i), text(strings.Repeat("a preview ", 9), i)}},
		}})
	}
	for i := range 300 {
		buttons = append(buttons, button(strings.Repeat("表\n", 500), i))
	}
	if shown := fitList(listOf(t, rows...)); len(shown) != 60 || len(lines(shown)) > maxListBytes {
		t.Errorf("%d of 60 rows in %d bytes", len(shown), len(lines(shown)))
	}
	if shown := fitList(listOf(t, buttons...)); len(shown) < 60 || len(lines(shown)) > maxListBytes {
		t.Errorf("%d of 300 buttons in %d bytes", len(shown), len(lines(shown)))
	}
	letter := strings.Repeat("word ", 300) + "end"
	contains(t, lines(fitList(listOf(t, text(letter, 1), button("Reply", 2)))), letter)
}

func TestAnElementIsKnownByItsMeaning(t *testing.T) {
	people := func(names ...string) (views []widget) {
		for i, name := range names {
			views = append(views, text(name, i), button("Edit", i), button("Delete", i))
		}
		return views
	}
	ticks := func(names ...string) (views []widget) {
		for i, name := range names {
			views = append(views, widget{Class: "CheckBox", Flags: "checkable", Area: screentest.Row(i)}, text(name, i))
		}
		return views
	}
	for _, tc := range []struct {
		name        string
		before, now []Element
		was, is     int // 0 is gone
	}{
		{"a field that was typed in", elementsOf(t, screentest.SignIn("")), elementsOf(t, screentest.SignIn("me")), 2, 2},
		{"the one after it", elementsOf(t, screentest.SignIn("")), elementsOf(t, screentest.SignIn("me")), 3, 3},
		{"a row that moved", listOf(t, people("A", "B")...), listOf(t, people("N", "A", "B")...), 3, 6},
		{"a row that was replaced", listOf(t, people("A", "B")...), listOf(t, people("N", "B")...), 3, 0},
		{"a tick before its label", listOf(t, ticks("A", "B")...), listOf(t, ticks("A", "N", "B")...), 3, 0},
		{"twins that stayed", listOf(t, button("x", 1), button("x", 2)), listOf(t, button("x", 1), button("x", 2)), 2, 2},
		{"twins that moved", listOf(t, button("x", 1), button("x", 2)), listOf(t, button("x", 3), button("x", 4)), 2, 0},
	} {
		key := tc.before[tc.was-1].identity
		if got := 1 + slices.IndexFunc(tc.now, func(e Element) bool { return e.identity == key }); got != tc.is {
			t.Errorf("%s: element %d is now %d, want %d", tc.name, tc.was, got, tc.is)
		}
	}
}

func TestATapMissesTheButtonInTheMiddleOfARow(t *testing.T) {
	row, inner := button("Song", 1), button("Buy", 1)
	inner.Area = image.Rect(500, 100, 600, 200)
	row.Inside = []widget{inner}
	list := listOf(t, row)
	if point := tapPoint(list, 0); !point.In(row.Area) || point.In(inner.Area) || !tapPoint(list, 1).In(inner.Area) {
		t.Errorf("got %v and %v", point, tapPoint(list, 1))
	}
}

func FuzzAnyDumpGivesASmallListOrAReason(f *testing.F) {
	f.Add([]byte(screentest.SignIn("me")))
	f.Add([]byte(`<hierarchy><node bounds="[9,9][0,0]" clickable="yes"/></hierarchy>`))
	f.Add([]byte("<hierarchy>" + strings.Repeat("<node>", 20_000)))
	f.Fuzz(func(t *testing.T, dump []byte) {
		h, _ := parse(dump)
		shown := fitList(h.elements())
		if text := lines(shown); len(text) > maxListBytes || strings.Count(text, "\n") != len(shown) {
			t.Errorf("got %q", text)
		}
	})
}
