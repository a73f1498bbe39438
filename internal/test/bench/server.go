package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"termux-mcp/internal/base/proc"
)

const token = "a-token-for-the-benchmark"

// args is the arguments of any server's tool.
type args = map[string]any

// server is a process that answers MCP, over HTTP if it has a url and else over stdio.
type server struct {
	cmd    *exec.Cmd
	home   string
	url    string
	token  string // if not the owner's
	client *http.Client
	in     io.WriteCloser
	out    *bufio.Reader
}

func shell(script string, argv ...string) string {
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, argv...)...)
	cmd.Stderr = os.Stderr
	return string(must(cmd.Output()))
}

func (b *bench) newHome() string { return must(os.MkdirTemp(b.dir, "home")) }

func launch(home string, env []string, argv ...string) *server {
	s := &server{cmd: exec.Command(argv[0], argv[1:]...), home: home}
	s.cmd.Dir, s.cmd.Env = home, append([]string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "MCP_AUTH_TOKEN=" + token}, env...)
	s.in, s.out = must(s.cmd.StdinPipe()), bufio.NewReader(must(s.cmd.StdoutPipe()))
	check(s.cmd.Start())
	return s
}

// listening reads the URL that the server prints.
func (s *server) listening() *server {
	for !strings.HasPrefix(s.url, "http") {
		words := strings.Fields(must(s.out.ReadString('\n')))
		s.url = words[len(words)-1]
	}
	s.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: 5 * time.Minute}
	return s
}

func (b *bench) daemon(env ...string) *server {
	return launch(b.newHome(), env, b.binary, "--host", "127.0.0.1", "--port", "0").listening()
}

func (s *server) stop() {
	_ = s.in.Close() // a shell acts on no signal while it waits for its next line
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	defer time.AfterFunc(5*time.Second, func() { _ = s.cmd.Process.Kill() }).Stop()
	_ = s.cmd.Wait()
}

func (s *server) path(name string) string { return filepath.Join(s.home, name) }

// answer is a JSON-RPC reply.
type answer struct {
	ID     int
	Error  *struct{ Message string }
	Result struct {
		Content []struct{ Text string }
		IsError bool
	}
}

func (a answer) text() string {
	switch {
	case a.Error != nil:
		return "Error: " + a.Error.Message
	case len(a.Result.Content) == 0:
		return ""
	}
	return a.Result.Content[0].Text
}

func rpcMessage(method string, params args) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, must(json.Marshal(params)))
}

func callMessage(tool string, a args) []byte {
	return rpcMessage("tools/call", args{"name": tool, "arguments": a})
}

func (s *server) send(message []byte) (reply answer) {
	if s.url == "" {
		must(s.in.Write(message))
		for reply.ID == 0 {
			_ = json.Unmarshal(must(s.out.ReadBytes('\n')), &reply) // a peer also sends notifications
		}
		return reply
	}
	request := must(http.NewRequest(http.MethodPost, s.url, bytes.NewReader(message)))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+cmp.Or(s.token, token))
	response, err := s.client.Do(request)
	check(err)
	defer response.Body.Close()
	check(json.Unmarshal(must(io.ReadAll(response.Body)), &reply))
	return reply
}

// request returns the text of the reply, and fails the run on an error.
func (s *server) request(method string, params args) string {
	message := rpcMessage(method, params)
	reply := s.send(message)
	if reply.Error != nil || reply.Result.IsError {
		panic(fmt.Sprintf("%.200s: %.500s", message, reply.text()))
	}
	return reply.text()
}

// attempt is a call that may be refused.
func (s *server) attempt(tool string, a args) string { return s.send(callMessage(tool, a)).text() }

func (s *server) call(tool string, a args) string {
	return s.request("tools/call", args{"name": tool, "arguments": a})
}

func (s *server) run(command string) string {
	return s.call("run_command", args{"command": command, "wait": 120})
}

func (s *server) edit(path, old, replacement string) string {
	return s.call("edit_file", args{"path": path, "edits": []args{{"old_text": old, "new_text": replacement}}})
}

// field reads a value from a reply.
func field(text, name string) string {
	_, rest, _ := strings.Cut(text, name+"=")
	return strings.Fields(rest)[0]
}

// mib reads a figure of the process's memory: VmRSS is now, and VmHWM the peak.
func (s *server) mib(name string) string { return sumMiB(name, fmt.Sprint(s.cmd.Process.Pid)) }

func sumMiB(name string, pids ...string) string {
	var sum float64
	for _, pid := range pids {
		sum += float64(must(proc.Kilobytes("/proc/"+pid+"/status", name)))
	}
	return fmt.Sprintf("%.1f MiB", sum/(1<<20))
}

// cpu is the time that the process's threads have run.
func (s *server) cpu() (total time.Duration) {
	for _, path := range must(filepath.Glob(fmt.Sprint("/proc/", s.cmd.Process.Pid, "/task/*/schedstat"))) {
		var ran time.Duration
		must(fmt.Sscan(string(must(os.ReadFile(path))), &ran))
		total += ran
	}
	return total
}
