// Package screentest installs stand-ins for the programs that read and touch Android's screen, and for adb.
package screentest

import (
	"bytes"
	_ "embed"
	"encoding/xml"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

//go:embed standin.sh
var standIn []byte

// The size of the pretended screen.
const (
	Width  = 1080
	Height = 2400
)

var blank = sync.OnceValue(func() string {
	var shot bytes.Buffer
	_ = png.Encode(&shot, image.NewGray(image.Rect(0, 0, Width, Height))) // a buffer takes everything
	return shot.String()
})

// Screen is a set of installed stand-ins.
type Screen struct {
	t     testing.TB
	state string
}

// Install puts the programs into dir. The screen shows SignIn.
func Install(t testing.TB, dir string) *Screen {
	t.Helper()
	s := &Screen{t, filepath.Join(dir, ".screen")}
	s.check(os.MkdirAll(s.state, 0o700))
	s.Show(SignIn(""))
	s.Picture(blank())
	s.write("calls", "")
	// A child forked during the write would hold the script open, and running it would fail as "text file busy".
	syscall.ForkLock.RLock()
	err := os.WriteFile(filepath.Join(s.state, "standin"), standIn, 0o700)
	syscall.ForkLock.RUnlock()
	s.check(err)
	for _, name := range []string{"adb", "am", "cmd", "input", "screencap", "uiautomator"} {
		s.check(os.Symlink(".screen/standin", filepath.Join(dir, name)))
	}
	return s
}

// Show sets what uiautomator dumps.
func (s *Screen) Show(window string) { s.write("window.xml", window) }

// ShowNext sets what it dumps after the next action.
func (s *Screen) ShowNext(window string) { s.write("next.xml", window) }

// Picture sets what screencap prints.
func (s *Screen) Picture(data string) { s.write("screen.png", data) }

// Script makes a program run these shell lines first, from now on.
func (s *Screen) Script(program, lines string) { s.write("script."+program, lines) }

// Actions returns the runs of input and am since it was last asked, with | between the arguments.
func (s *Screen) Actions() []string {
	calls, err := os.ReadFile(filepath.Join(s.state, "calls"))
	s.check(err)
	s.write("calls", "")
	var actions []string
	for line := range strings.Lines(strings.ReplaceAll(string(calls), "\x1f", "|")) {
		if strings.HasPrefix(line, "input|") || strings.HasPrefix(line, "am|") {
			actions = append(actions, strings.TrimSuffix(line, "\n"))
		}
	}
	return actions
}

func (s *Screen) write(name, content string) {
	s.check(os.WriteFile(filepath.Join(s.state, name), []byte(content), 0o600))
}

func (s *Screen) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Node is one view. Flags names the attributes that are true, such as "clickable focused", or "disabled".
type Node struct {
	Class, ID, Text, Description, Flags string
	Area                                image.Rectangle
	Inside                              []Node
}

// Row is the area of the nth strip of the screen, each 100 pixels high.
func Row(n int) image.Rectangle { return image.Rect(0, n*100, Width, n*100+100) }

// Window writes an app's views with every attribute that uiautomator gives them.
func Window(app string, nodes ...Node) string {
	var out strings.Builder
	out.WriteString(`<?xml version='1.0' encoding='UTF-8' standalone='yes' ?><hierarchy rotation="0">`)
	Node{Class: "FrameLayout", Area: image.Rect(0, 0, Width, Height), Inside: nodes}.write(&out, app, 0)
	return out.String() + "</hierarchy>"
}

func (n Node) write(out *strings.Builder, app string, index int) {
	attribute := func(name string, value any) {
		out.WriteString(" " + name + `="`)
		_ = xml.EscapeText(out, fmt.Append(nil, value)) // a builder takes everything
		out.WriteString(`"`)
	}
	has := func(flag string) bool { return strings.Contains(" "+n.Flags+" ", " "+flag+" ") }
	if n.ID != "" {
		n.ID = app + ":id/" + n.ID
	}
	out.WriteString("<node")
	attribute("index", index)
	attribute("text", n.Text)
	attribute("resource-id", n.ID)
	attribute("class", "android.widget."+n.Class)
	attribute("package", app)
	attribute("content-desc", n.Description)
	attribute("enabled", !has("disabled"))
	for flag := range strings.FieldsSeq("checkable checked clickable focusable focused scrollable long-clickable password selected") {
		attribute(flag, has(flag))
	}
	attribute("bounds", fmt.Sprintf("[%d,%d][%d,%d]", n.Area.Min.X, n.Area.Min.Y, n.Area.Max.X, n.Area.Max.Y))
	out.WriteString(">")
	for i, child := range n.Inside {
		child.write(out, app, i)
	}
	out.WriteString("</node>")
}

// Password is in SignIn's password field, in every way that an app might give it away.
const Password = "correct horse"

// SignIn is a form, with user in its first field.
func SignIn(user string) string {
	return Window("org.example.notes",
		Node{Class: "TextView", Text: "Sign in", Area: Row(1)},
		Node{Class: "EditText", ID: "user", Text: user, Flags: "clickable", Area: Row(2)},
		Node{Class: "EditText", ID: "secret", Text: Password, Description: Password, Flags: "clickable password", Area: Row(3),
			Inside: []Node{{Class: "TextView", Text: Password, Area: Row(3)}}},
		Node{Class: "CheckBox", Text: "Remember me", Flags: "clickable checkable", Area: Row(4)},
		Node{Class: "LinearLayout", Flags: "clickable", Area: Row(5), Inside: []Node{{Class: "TextView", Text: "Next", Area: Row(5)}}},
	)
}
