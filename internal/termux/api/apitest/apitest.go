// Package apitest installs stand-ins for the Termux:API commands, for tests on machines that are not phones.
package apitest

import (
	"bytes"
	_ "embed"
	"errors"
	"image"
	"image/jpeg"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"termux-mcp/internal/termux/screen/screentest"
)

//go:embed standin.sh
var standIn []byte

// Mode is the state of the pretended phone. For a missing package, install nothing.
type Mode string

// The modes.
const (
	Working  Mode = "working"
	NoApp    Mode = "no-app"   // every command but termux-open-url hangs
	Denied   Mode = "denied"   // location, camera and messages lack their permission
	Play     Mode = "play"     // location, camera, sensors, torch, Wi-Fi and messages are not available
	Stalled  Mode = "stalled"  // the app answers, but a position, a photo, a reading, speech or SMS never ends
	Indoors  Mode = "indoors"  // there is only a position from ten minutes ago
	Outdoors Mode = "outdoors" // only GPS gives a position
)

// The size of the photo that the cameras take.
const (
	PhotoWidth  = 2000
	PhotoHeight = 1500
)

var photo = sync.OnceValue(func() string {
	var file bytes.Buffer
	_ = jpeg.Encode(&file, image.NewGray(image.Rect(0, 0, PhotoWidth, PhotoHeight)), nil) // a buffer takes everything
	return file.String()
})

// Phone is a set of installed stand-ins.
type Phone struct {
	Screen *screentest.Screen
	t      testing.TB
	state  string
}

// Call is one run of a stand-in.
type Call struct {
	Argv  []string
	Stdin string
}

// Install puts the commands into dir, which the test adds to PATH. They include an adb, so that a test on
// a pretended phone never reaches a real one.
func Install(t testing.TB, dir string, mode Mode) *Phone {
	t.Helper()
	p := &Phone{screentest.Install(t, dir), t, filepath.Join(dir, ".phone")}
	p.check(os.MkdirAll(p.state, 0o700))
	p.write("photo.jpg", photo())
	p.write("clipboard", "")
	p.write("mode", string(mode))
	for command, rows := range tables {
		p.Rows(command, rows...)
	}

	// A child forked during the write would hold the script open, and running it would fail as "text file busy".
	script := filepath.Join(p.state, "standin")
	syscall.ForkLock.RLock()
	err := os.WriteFile(script, standIn, 0o700)
	syscall.ForkLock.RUnlock()
	p.check(err)
	for name := range strings.FieldsSeq(`battery-status camera-info camera-photo clipboard-get clipboard-set location
		notification notification-remove open-url sensor share toast torch tts-speak vibrate volume wifi-connectioninfo
		call-log contact-list media-scan notification-list sms-list sms-send`) {
		p.check(os.Symlink(".phone/standin", filepath.Join(dir, "termux-"+name)))
	}
	return p
}

// Reply makes a command, such as termux-volume, print output and exit 0 from now on.
func (p *Phone) Reply(command, output string) { p.write("reply."+command, output) }

// Calls returns the runs so far, in order.
func (p *Phone) Calls() []Call {
	var calls []Call
	for line := range strings.Lines(p.read("calls")) {
		pid, argv, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\x1e")
		calls = append(calls, Call{strings.Split(argv, "\x1f"), p.read("stdin." + pid)})
	}
	return calls
}

// Hung returns the process ids of the children on which commands have hung.
func (p *Phone) Hung() []int {
	var pids []int
	for field := range strings.FieldsSeq(p.read("hung")) {
		pid, err := strconv.Atoi(field)
		p.check(err)
		pids = append(pids, pid)
	}
	return pids
}

func (p *Phone) write(name, content string) {
	p.check(os.WriteFile(filepath.Join(p.state, name), []byte(content), 0o600))
}

func (p *Phone) read(name string) string {
	data, err := os.ReadFile(filepath.Join(p.state, name))
	if !errors.Is(err, fs.ErrNotExist) {
		p.check(err)
	}
	return string(data)
}

func (p *Phone) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}
