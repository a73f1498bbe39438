//go:build linux

package browser

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/test/testenv"
)

type params = map[string]any

// message is one of the DevTools protocol.
type message struct {
	ID      int             `json:"id"`
	Session string          `json:"sessionId,omitempty"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

// tab is Chromium with one tab, driven over its pipes as a finger and eyes would.
type tab struct {
	t       *testing.T
	out     *os.File
	replies chan message
	session string
	sent    int

	mu      sync.Mutex
	console []string
}

func newTab(t *testing.T) *tab {
	chromium := testenv.Need(t, "chromium")
	testenv.NeedPrivateNetwork(t)
	home, err := os.MkdirTemp("", "chromium") // not t.TempDir, whose removal fails the test if a helper still writes there
	must(t, err)
	theirIn, out, err := os.Pipe()
	must(t, err)
	in, theirOut, err := os.Pipe()
	must(t, err)
	cmd := exec.Command(chromium, "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-extensions", "--lang=en-GB",
		"--remote-debugging-pipe", "--user-data-dir="+home, "about:blank")
	cmd.Env = []string{"HOME=" + home, "TMPDIR=" + home, "PATH=/usr/bin:/bin"}
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirIn, theirOut}, &syscall.SysProcAttr{Setpgid: true}
	must(t, cmd.Start())
	theirIn.Close()
	theirOut.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		os.RemoveAll(home)
	})
	b := &tab{t: t, out: out, replies: make(chan message, 1)}
	go b.listen(bufio.NewReader(in))

	var target struct{ TargetID, SessionID string }
	b.send("Target.createTarget", params{"url": "about:blank"}, &target)
	b.send("Target.attachToTarget", params{"targetId": target.TargetID, "flatten": true}, &target)
	b.send("Browser.grantPermissions", params{"permissions": []string{"clipboardReadWrite", "clipboardSanitizedWrite"}}, nil)
	b.session = target.SessionID
	b.send("Runtime.enable", nil, nil)
	b.send("Log.enable", nil, nil)
	b.send("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil)
	b.resize(360, 740)
	return b
}

func (b *tab) listen(in *bufio.Reader) {
	defer close(b.replies)
	for {
		data, err := in.ReadBytes(0)
		var m message
		if err != nil || json.Unmarshal(bytes.TrimSuffix(data, []byte{0}), &m) != nil {
			return
		}
		switch m.Method {
		case "":
			b.replies <- m
		case "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded":
			b.mu.Lock()
			b.console = append(b.console, string(m.Params))
			b.mu.Unlock()
		}
	}
}

// takeConsole returns what the console has shown since it was last asked.
func (b *tab) takeConsole() (lines []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	lines, b.console = b.console, nil
	return lines
}

func (b *tab) try(method string, p params, result any) error {
	b.t.Helper()
	b.sent++
	if p == nil {
		p = params{}
	}
	_, err := b.out.Write(append(asJSON(message{ID: b.sent, Session: b.session, Method: method, Params: asJSON(p)}), 0))
	must(b.t, err)
	select {
	case reply, alive := <-b.replies:
		if !alive || reply.Error != nil {
			return fmt.Errorf("%s failed: %s", method, reply.Error)
		}
		if result != nil {
			return json.Unmarshal(reply.Result, result)
		}
	case <-time.After(patience):
		b.t.Fatalf("Chromium does not answer %s", method)
	}
	return nil
}

func (b *tab) send(method string, p params, result any) {
	b.t.Helper()
	must(b.t, b.try(method, p, result))
}

func asJSON(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

// eval gives an expression's value as text. It is empty if that throws, or the tab is between two pages.
func (b *tab) eval(expression string) string {
	b.t.Helper()
	var reply struct{ Result struct{ Value string } }
	_ = b.try("Runtime.evaluate", params{
		"expression": "(async () => String(await (" + expression + ") ?? ''))()", "awaitPromise": true, "returnByValue": true,
	}, &reply)
	return reply.Result.Value
}

func (b *tab) resize(width, height int) {
	b.send("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1.5, "mobile": width < 500}, nil)
}

func (b *tab) open(url string) {
	b.send("Page.navigate", params{"url": url}, nil)
}

// front is what the owner faces: the sheet if one is open, or else the screen.
const front = "(document.querySelector('dialog[open]') ?? document.body)"

func (b *tab) text() string { return b.eval(front + ".innerText") }

func (b *tab) await(what string, done func() bool) {
	b.t.Helper()
	if !eventually(done) {
		b.t.Fatalf("gave up waiting for %s. The page shows:\n%s\nand the console:\n%s", what, b.text(), b.takeConsole())
	}
}

func (b *tab) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await(fmt.Sprintf("%q", text), func() bool { return strings.Contains(b.text(), text) })
	}
	if b.eval("[document.documentElement, ...document.querySelectorAll('dialog[open] > *')].some((e) => e.scrollWidth > e.clientWidth)") != "false" {
		b.t.Errorf("this scrolls sideways:\n%s", b.text())
	}
}

func (b *tab) seesNo(text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("%q to go", text), func() bool { return !strings.Contains(b.text(), text) })
}

// tap presses the first button whose name, as a screen reader says it, starts so. It must be large enough for a thumb.
func (b *tab) tap(name string) {
	b.t.Helper()
	var x, y, height float64
	b.await(fmt.Sprintf("the button %q", name), func() bool {
		n, _ := fmt.Sscan(b.eval(fmt.Sprintf(`(() => {
			const button = [...%s.querySelectorAll('button')].find((e) => e.checkVisibility() && (e.ariaLabel ?? e.innerText).startsWith(%s));
			button.scrollIntoView({block: 'center'});
			const box = button.getBoundingClientRect();
			return [box.x + box.width / 2, box.y + box.height / 2, box.height].join(' ');
		})()`, front, asJSON(name))), &x, &y, &height)
		return n == 3
	})
	if height < 44 {
		b.t.Errorf("the button %q is only %.0f px high", name, height)
	}
	for _, event := range []string{"mousePressed", "mouseReleased"} {
		b.send("Input.dispatchMouseEvent", params{"type": event, "x": x, "y": y, "button": "left", "clickCount": 1}, nil)
	}
}

// set fills in the field with that label.
func (b *tab) set(label, value string) {
	b.t.Helper()
	b.await(fmt.Sprintf("the field %q", label), func() bool {
		return value == b.eval(fmt.Sprintf(`(() => {
			const field = [...%s.querySelectorAll('label')].find((e) => e.checkVisibility() && e.innerText.startsWith(%s)).control;
			field.value = %s;
			field.dispatchEvent(new Event('change'));
			return field.value;
		})()`, front, asJSON(label), asJSON(value)))
	})
}

// pictures counts the thumbnails that have loaded.
func (b *tab) pictures() (count int) {
	_, _ = fmt.Sscan(b.eval("[..."+front+".querySelectorAll('img')].filter((e) => e.naturalWidth).length"), &count)
	return count
}

func (b *tab) screenshot(name string) {
	folder := os.Getenv("SCREENSHOTS")
	if folder == "" {
		return
	}
	for _, theme := range []string{"dark", "light"} {
		b.send("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": theme}}}, nil)
		var shot struct{ Data []byte }
		b.send("Page.captureScreenshot", nil, &shot)
		must(b.t, os.WriteFile(filepath.Join(folder, name+"-"+theme+".png"), shot.Data, 0o644))
	}
}
