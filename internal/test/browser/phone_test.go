//go:build linux

package browser

import (
	"bufio"
	"bytes"
	"encoding/json"
	"image"
	"image/color"
	"image/jpeg"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/cli"
	"termux-mcp/internal/test/testenv"
)

const patience = time.Minute

// TestMain is termux-mcp when it is given a subcommand.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		os.Exit(cli.Main(os.Args[1:]))
	}
	testenv.EnterPrivateNetwork()
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(done func() bool) bool {
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// phone is a scratch home with a daemon.
type phone struct {
	t      *testing.T
	home   string
	daemon *exec.Cmd
	url    string
}

func newPhone(t *testing.T) *phone {
	p := &phone{t: t, home: t.TempDir()}
	t.Cleanup(func() { p.cli("lock") }) // which ends whatever still runs
	p.daemon, p.url = p.start("serve", "--host", "127.0.0.1", "--port", "0")
	return p
}

func (p *phone) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	must(p.t, err)
	cmd := exec.Command(self, args...)
	cmd.Dir, cmd.Env = p.home, []string{"HOME=" + p.home, "PATH=" + p.path("bin") + ":/usr/bin:/bin", "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func (p *phone) cli(args ...string) string {
	p.t.Helper()
	out, err := p.command(args...).Output()
	must(p.t, err)
	return strings.TrimSpace(string(out))
}

// start runs a subcommand until the test ends, and returns the first URL that it prints.
func (p *phone) start(args ...string) (cmd *exec.Cmd, url string) {
	cmd = p.command(args...)
	out, err := cmd.StdoutPipe()
	must(p.t, err)
	must(p.t, cmd.Start())
	p.t.Cleanup(func() { end(cmd, syscall.SIGTERM) })
	for lines := bufio.NewScanner(out); url == "" && lines.Scan(); {
		url = regexp.MustCompile(`http://\S+`).FindString(lines.Text())
	}
	return cmd, url
}

func end(cmd *exec.Cmd, signal syscall.Signal) {
	_ = cmd.Process.Signal(signal)
	_ = cmd.Wait()
}

func (p *phone) path(name string) string { return filepath.Join(p.home, name) }

func (p *phone) write(name, content string) {
	must(p.t, os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	must(p.t, os.WriteFile(p.path(name), []byte(content), 0o755))
}

func (p *phone) read(name string) string {
	data, _ := os.ReadFile(p.path(name))
	return string(data)
}

func (p *phone) holds(name, want string) {
	p.t.Helper()
	if got := p.read(name); got != want {
		p.t.Fatalf("%s holds %.80q, not %.80q", name, got, want)
	}
}

func send(t *testing.T, method, url, body string, headers ...string) (status int, reply string) {
	t.Helper()
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	must(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(data)
}

// call is an agent's. It returns the reply's text, or the refusal.
func (p *phone) call(token, tool string, arguments params) string {
	p.t.Helper()
	body := asJSON(params{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params{"name": tool, "arguments": arguments}})
	status, text := send(p.t, http.MethodPost, p.url, string(body), "Authorization", "Bearer "+token, "Content-Type", "application/json")
	var reply struct {
		Result struct{ Content []struct{ Text string } }
	}
	if json.Unmarshal([]byte(text), &reply) != nil || len(reply.Result.Content) == 0 {
		return http.StatusText(status)
	}
	return reply.Result.Content[0].Text
}

// photo draws hills under a sky, different for each n.
func photo(n int) string {
	skies := []color.RGBA{{90, 160, 235, 255}, {245, 140, 90, 255}, {70, 80, 160, 255}, {120, 200, 215, 255}, {225, 130, 170, 255}}
	sky, picture := skies[n%len(skies)], image.NewRGBA(image.Rect(0, 0, 160, 120))
	for y := range 120 {
		for x := range 160 {
			c := color.RGBA{sky.R + uint8((255-int(sky.R))*y/150), sky.G + uint8((255-int(sky.G))*y/150), sky.B, 255}
			dx, dy, ridge := x-45-n*29%70, y-30, x-30-n*47%100
			switch {
			case y > 95+(x-80)*(n%3-1)/8:
				c = color.RGBA{45, 105, 70, 255}
			case y > 50+max(ridge, -ridge)*2/3:
				c = color.RGBA{sky.R / 3, sky.G / 2, sky.B / 2, 255}
			case dx*dx+dy*dy < 120:
				c = color.RGBA{255, 245, 200, 255}
			}
			picture.SetRGBA(x, y, c)
		}
	}
	var data bytes.Buffer
	_ = jpeg.Encode(&data, picture, &jpeg.Options{Quality: 92})
	return data.String()
}
