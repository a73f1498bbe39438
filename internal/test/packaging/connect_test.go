//go:build linux

package packaging

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"termux-mcp/internal/test/testenv"
)

const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run_command","arguments":{"command":"echo $((6*7))x"}}}`

// entry is a server as a client understands it.
type entry struct {
	Type, URL, Command string
	BaseURL            string `json:"baseUrl"`
	Args               []string
	Headers, Env       map[string]string
	HTTPHeaders        map[string]string `json:"http_headers"`
}

// parse reads what connect printed, as that client would.
func (m *machine) parse(client, text string) entry {
	key := "mcpServers"
	switch client {
	case "claude-code":
		return m.parseClaudeCode(text)
	case "opencode":
		return parseOpenCode(text)
	case "vscode":
		key = "servers"
	case "codex":
		key, text = "mcp_servers", m.run(testenv.Need(m, "python3"), "-c",
			"import json, sys, tomllib; print(json.dumps(tomllib.loads(sys.argv[1])))", text).want(0).stdout
	}
	var document map[string]map[string]entry
	check(json.Unmarshal([]byte(text), &document))
	e := document[key]["termux"]
	switch client {
	case "codex":
		e.Headers = e.HTTPHeaders
	case "kelivo":
		e.URL = e.BaseURL
	}
	return e
}

func parseOpenCode(text string) entry {
	var document struct {
		MCP map[string]struct {
			Type, URL            string
			Command              []string
			Headers, Environment map[string]string
		}
	}
	check(json.Unmarshal([]byte(text), &document))
	given := document.MCP["termux"]
	e := entry{Type: given.Type, URL: given.URL, Headers: given.Headers, Env: given.Environment}
	if given.Type == "local" {
		e.Command, e.Args = given.Command[0], given.Command[1:]
	}
	return e
}

func (m *machine) parseClaudeCode(line string) entry {
	words := strings.Fields(m.run("sh", "-c", `claude() { printf '%s\n' "$@"; }; `+line).want(0).stdout)
	after := func(word string) []string { return words[slices.Index(words, word)+1:] }
	e := entry{Type: after("--transport")[0], Headers: map[string]string{}, Env: map[string]string{}}
	if e.Type == "stdio" {
		e.Command, e.Args = after("--")[0], after("--")[1:]
	} else {
		e.URL = after("termux")[0]
	}
	if slices.Contains(words, "--header") {
		e.Headers[strings.TrimSuffix(after("--header")[0], ":")] = strings.Join(after("--header")[1:], " ")
	}
	if slices.Contains(words, "--env") {
		name, value, _ := strings.Cut(after("--env")[0], "=")
		e.Env[name] = value
	}
	return e
}

// reach makes a call as the entry says.
func (m *machine) reach(e entry) {
	m.Helper()
	if e.Command != "" {
		laptop := m.with("PATH="+filepath.Dir(m.program), "HOME="+m.TempDir())
		for name, value := range e.Env {
			laptop = laptop.with(name + "=" + value)
		}
		laptop.run(append([]string{"/bin/sh", "-c", `printf '%s\n' "$0" | "$@"`, call, e.Command}, e.Args...)...).want(0, "42x")
		return
	}
	request := must(http.NewRequest(http.MethodPost, e.URL, strings.NewReader(call)))
	for name, value := range e.Headers {
		request.Header.Set(name, value)
	}
	response, err := new(http.Transport).RoundTrip(request)
	check(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		m.Fatalf("%+v got %s", e, response.Status)
	}
}

func TestEveryClientsConfigurationReachesTheDaemon(t *testing.T) {
	var printable []byte
	for c := byte('!'); c <= '~'; c++ {
		printable = append(printable, c)
	}
	types := map[string]string{
		"claude-code": "http", "claude-desktop": "", "codex": "", "cursor": "", "gemini": "", "opencode": "remote", "vscode": "http",
		"rikkahub": "streamable_http", "kelivo": "streamableHttp",
	}
	expanded := regexp.MustCompile(`\$[\w{]|\{(env|file):`)
	for name, setting := range map[string]string{
		"generated token":       "MCP_AUTH_TOKEN=",
		"every character":       "MCP_AUTH_TOKEN=" + string(printable),
		"what a client expands": "MCP_AUTH_TOKEN=${HOME}/../x//$HOME{env:HOME}" + string(printable),
		"no token":              "MCP_NO_AUTH=1",
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Need(t, "curl")
			m := newLinux(t).with(setting)
			m.serve()
			for client := range types {
				text := m.mcp("connect", client).want(0).stdout
				e := m.parse(client, text)
				if e.Type != types[client] || expanded.MatchString(text) || (e.Command != "") != (client == "claude-desktop") {
					t.Errorf("%s got %s", client, text)
				}
				if !strings.Contains(text, "page=32K") || e.Command == "" && !strings.Contains(text, "revisions=legacy") {
					t.Errorf("%s would get pages that it cuts, or lose commands to a cut connection: %s", client, text)
				}
				m.reach(e)
			}
			for _, client := range []string{"claude-code", "cursor", "vscode", "codex", "gemini", "opencode"} {
				m.reach(m.parse(client, m.mcp("connect", client, "--tls").want(0, "--pin").stdout))
			}
			m.run("sh", "-c", m.mcp("connect", "curl").want(0).stdout).want(0, `hello\n`)
			m.run("sh", "-c", m.mcp("connect", "curl", "--tls").want(0, "https://", "--pinnedpubkey").stdout).want(0, `hello\n`)
			m.reach(entry{URL: m.mcp("connect").want(0, "claude-code", "kelivo").find(`(?m)^http://\S+\?revisions=legacy$`)})
		})
	}
}

func TestConnectFollowsTheRunningDaemonThenTheSettings(t *testing.T) {
	m := newLinux(t)
	m.mcp("connect").want(1, "MCP_PORT=0")
	m.settings("MCP_PORT=9001\n")
	m.mcp("connect", "cursor").want(0, "http://127.0.0.1:9001/mcp", "not running", "Only clients on this device")
	m.mcp("connect", "cursor", "--address", "phone.example:443").want(0, "http://phone.example:443/mcp", "--tls")
	strict := m.with("MCP_TLS_ONLY=1")
	strict.mcp("connect", "cursor", "--address", "phone.example").want(0, `"bridge"`, "https://phone.example:9001/mcp")
	strict.mcp("connect", "kelivo", "--address", "phone.example").want(0, "cannot verify")
	strict.mcp("connect", "kelivo").want(0, "http://127.0.0.1:9001/mcp")

	m.serve("--port", "0", "--no-auth")
	if text := m.mcp("connect", "cursor").want(0, m.url()).stdout; strings.Contains(text, "Authorization") {
		t.Errorf("a token for a daemon that takes none:\n%s", text)
	}
}

func TestConnectWithANameGivesATokenOfItsOwn(t *testing.T) {
	m := newLinux(t)
	m.serve()
	owners := strings.TrimSpace(m.mcp("token").want(0).stdout)
	text := m.mcp("connect", "cursor", "--name", "desk").want(0, "token revoke desk").stdout
	if strings.Contains(text, owners) {
		t.Errorf("the owner's token is in %s", text)
	}
	m.reach(m.parse("cursor", text))
	m.mcp("token", "list").want(0, "desk")
	if taken := m.mcp("connect", "codex", "--name", "Desk").want(1, "taken"); taken.stdout != "" {
		t.Errorf("a name that is taken gave %s", taken.stdout)
	}
}

func TestConnectCapsTheWaitOfAClientWithADeadline(t *testing.T) {
	m := newLinux(t)
	m.settings("MCP_PORT=9001\n")
	for client, want := range map[string]string{"opencode": "wait=50", "claude-desktop": "wait=50", "rikkahub": "wait=110", "kelivo": "wait=25"} {
		m.mcp("connect", client).want(0, want)
	}
}

func TestThroughATunnelEachClientGetsATokenOfItsOwn(t *testing.T) {
	m := newLinux(t)
	owners := strings.TrimSpace(m.mcp("token").want(0).stdout)
	for _, client := range []string{"chatgpt", "chatgpt", "claude-desktop", "codex"} {
		text := m.mcp("connect", client, "--address", "Https://t.example/mcp").want(0, "https://t.example/mcp", "much safer").stdout
		if strings.Contains(text, owners) || strings.Contains(text, "--pin") {
			t.Errorf("%s got %s", client, text)
		}
	}
	m.with("MCP_NO_AUTH=1").mcp("connect", "claude-ai", "--address", "https://t.example").want(1, "anyone would get a shell")
	m.mcp("connect", "claude-ai", "--address", "https://t.example", "--folder", "missing").want(1, "no such folder")
	if list := m.mcp("token", "list").want(0, "chatgpt ", "chatgpt-2 ", "codex").stdout; strings.Contains(list, "claude-ai") {
		t.Errorf("a failure has left a token:\n%s", list)
	}
}

func TestConnectRefusesBadUsageAndChangesNothing(t *testing.T) {
	m := newLinux(t)
	check(os.RemoveAll(m.home))
	m.changesNothing(func() {
		m.mcp("connect", "emacs").want(2, "claude-code, claude-desktop")
		m.mcp("connect", "cursor", "--name", "").want(2, "cannot be a client's name")
		m.mcp("connect", "claude-ai").want(2, "--address https://HOST")
		m.mcp("connect", "chatgpt", "--address", "phone.example").want(2, "--address https://HOST")
		m.mcp("connect", "cursor", "--read-only").want(2, "needs --folder")
		m.mcp("connect", "cursor", "--expires", "soon").want(2, "expires")
		for _, address := range []string{"", "http://x", "x:0", "a b", "x'y", "https://", "https://x/path"} {
			m.mcp("connect", "--address", address).want(2, "HOST:PORT")
		}
	})
}
