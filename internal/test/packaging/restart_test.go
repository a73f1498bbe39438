//go:build linux

package packaging

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/test/testenv"
)

// call has the daemon run a tool. The arguments are JSON.
func (m *machine) call(tool, arguments string) result {
	m.Helper()
	return m.run(testenv.Need(m, "curl"), "-sS", m.url(), "-H", "X-API-Key: "+m.token(), "-d",
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+tool+`","arguments":`+arguments+`}}`)
}

func (m *machine) runs(command string) result {
	m.Helper()
	return m.call("run_command", fmt.Sprintf(`{"command":%s}`, must(json.Marshal(command))))
}

func (r result) session() string { r.t.Helper(); return r.find(`session_id=(\w+)`) }

// finished waits until a session has ended, and returns the last reply.
func (m *machine) finished(id string) (last result) {
	m.Helper()
	m.until("the command ends", func() bool {
		last = m.call("wait_session", `{"session_id":"`+id+`"}`)
		return strings.Contains(last.stdout, "exit_code=")
	})
	return last
}

// devServer is a command that answers on a pipe, and logs each request on its stdout.
type devServer struct {
	*machine
	id  string
	pid int
}

func (m *machine) startDevServer() devServer {
	m.Helper()
	check(syscall.Mkfifo(m.home+"/requests", 0o600))
	const command = `cd; exec 3<>requests; echo $$ >pid; while read -r line <&3; do echo got $line; echo $line >answer; done`
	id := m.call("run_command", `{"command":"`+command+`","wait":0}`).session()
	m.until("the server runs", func() bool { return strings.HasSuffix(read(m.home+"/pid"), "\n") })
	return devServer{m, id, must(strconv.Atoi(strings.TrimSpace(read(m.home + "/pid"))))}
}

// answers checks that the server works, and that its output still reaches its session.
func (s devServer) answers(request string) {
	s.Helper()
	pipe, err := os.OpenFile(s.home+"/requests", os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		s.Fatal("the server has ended: ", err)
	}
	defer pipe.Close()
	must(fmt.Fprintln(pipe, request))
	s.until("the server answers", func() bool { return read(s.home+"/answer") == request+"\n" })
	s.until("its output arrives", func() bool {
		return strings.Contains(s.call("read_output", `{"session_id":"`+s.id+`"}`).stdout, "got "+request)
	})
}

func (s devServer) hasEnded() {
	s.Helper()
	if alive(s.pid) {
		s.Error("the command still runs")
	}
}

// ownCopy gives the machine a program that a test may replace.
func (m *machine) ownCopy() *machine {
	m.program = m.root + "/bin/termux-mcp"
	write(m.program, read(built()))
	return m
}

func TestRestartAppliesTheSettingsAndKeepsFlagsEnvironmentAndCommands(t *testing.T) {
	m := newLinux(t)
	m.with("FROM_THE_START=yes").start(testenv.Need(t, "nohup"), m.program, "serve", "--toolsets", "shell")
	server := m.startDevServer()
	m.mcp("config", "set", "MCP_TRUNC_LIMIT", "64").want(0, "A restart is due")
	pid := m.with("MCP_WAIT=only-this-shell-is-wrong").mcp("restart").want(0, "Restarted", "http://").pid()
	server.answers("first")
	m.runs("seq 100").want(0, "bytes omitted")
	m.call("read_file", `{"path":"pid"}`).want(0, "not found")

	check(syscall.Kill(pid, syscall.SIGHUP)) // nohup still holds
	m.finished(m.runs(m.program+" restart >/dev/null").session()).want(0, "exit_code=0")
	server.answers("second")
	m.runs("echo $FROM_THE_START").want(0, "yes")

	m.mcp("stop").want(0, fmt.Sprint("Stopped process ", pid))
	server.hasEnded()
	m.mcp("restart").want(1, "not running")
}

func TestRestartLeavesTheDaemonAloneIfItWouldNotStart(t *testing.T) {
	m := newLinux(t).ownCopy()
	m.serve()
	started := m.started()
	busy := must(net.Listen("tcp", "127.0.0.1:0"))
	defer busy.Close()
	for setting, why := range map[string]string{
		"MCP_WAIT=soon": "MCP_WAIT", "not a setting": "line 3", "MCP_SHELL=no-such-shell": "MCP_SHELL",
		"MCP_SHELL=false":                                        "MCP_SHELL",
		"TERMINAL_CWD=/nowhere":                                  "TERMINAL_CWD",
		"MCP_TLS_CERT=/no\nMCP_TLS_KEY=/no":                      "MCP_TLS_CERT",
		fmt.Sprint("MCP_PORT=", busy.Addr().(*net.TCPAddr).Port): "is in use",
	} {
		m.settings(setting)
		m.mcp("restart").want(1, "left as it is", why)
	}
	m.settings("")
	daemonProgram := m.program
	m.program = built()
	for _, broken := range []string{"", "#!/bin/sh\n", "#!/bin/sh\nexit 3\n", read(built())[:100_000]} {
		check(os.Remove(daemonProgram))
		write(daemonProgram, broken)
		m.mcp("restart").want(1, "left as it is", daemonProgram+" does not work")
	}
	if m.started() != started {
		t.Error("the daemon has restarted")
	}
	m.runs("echo fine").want(0, "fine")
}

func TestAnAgentRestartsItsServiceAndItsDevServerKeepsAnswering(t *testing.T) {
	m := newTermux(t).withServices()
	first := m.mcp("service", "install").want(0).pid()
	server := m.startDevServer()
	restart := m.runs(m.program + " service restart").session()
	m.until("the old daemon has left", func() bool { return !alive(first) })
	m.finished(restart).want(0, "exit_code=0", "The service is running")
	server.answers("after-service-restart")

	m.mcp("restart").want(0)
	m.mcp("service", "install").want(0)
	server.answers("after-restart-and-install")

	m.mcp("stop").want(0, "The service is stopped")
	server.hasEnded()
	m.mcp("service", "status").want(1, "is stopped")
}

func TestServiceStopEndsWhatAKilledDaemonHasLeft(t *testing.T) {
	m := newTermux(t).withServices()
	daemon := m.mcp("service", "install").want(0).pid()
	server := m.startDevServer()
	m.run(m.prefix+"/bin/sv", "once", m.serviceDir()) // as if Android had killed runit first
	m.until("runit will not start it again", func() bool {
		return strings.Contains(m.run(m.prefix+"/bin/sv", "status", m.serviceDir()).stdout, "want down")
	})
	check(syscall.Kill(daemon, syscall.SIGKILL))
	m.mcp("service", "stop").want(0, "Ended "+server.id)
	server.hasEnded()
}

func TestAnAgentUpgradesItsDaemonAndItsCommandsRunOn(t *testing.T) {
	slow(t)
	for name, start := range map[string]func(*machine){
		"service":  func(m *machine) { m.mcp("service", "install").want(0) },
		"terminal": func(m *machine) { m.serve() },
	} {
		t.Run(name, func(t *testing.T) {
			m := newTermux(t).withServices()
			m.program = m.prefix + "/bin/termux-mcp"
			write(m.program, read(built()))
			start(m)
			server := m.startDevServer()
			upgrade := m.runs("sh " + quote.Shell(builtRelease()+"/install.sh")).session()
			version := m.mcp("version").find(`termux-mcp (\d\S+)`)
			m.until("the new version runs", func() bool { return strings.Contains(m.mcp("status").stdout, version) })
			m.finished(upgrade).want(0, "exit_code=0")
			server.answers("after-the-upgrade")
		})
	}
}

func TestTheFirstReleaseUpgradesWithAllThatItStored(t *testing.T) {
	slow(t)
	m := newTermux(t).withServices()
	m.program = m.prefix + "/bin/termux-mcp"
	old := testenv.Release(t, testenv.Release1)
	m.install(fakeRelease(t, read(old))).want(0)
	first := m.mcp("service", "install").want(0).pid()
	pin := func() string { return m.mcp("connect", "claude-desktop", "--tls").find(`--pin\W+([\w:]{64,})`) }
	oldToken, oldPin := m.token(), pin()
	id := m.runs("seq 20000; exit 3").session()
	write(m.home+"/notes.txt", "the owner's")
	m.call("write_file", `{"path":"notes.txt","content":"the agent's"}`).want(0, "change_id")

	if m.install(builtRelease()).want(0, "Installed", "ends its commands").pid() == first || alive(first) {
		t.Error("the old daemon still runs")
	}
	if m.token() != oldToken || pin() != oldPin {
		t.Error("the token or the pin has changed")
	}
	m.call("list_sessions", "{}").want(0, id, "exit_code=3")
	m.call("read_output", `{"session_id":"`+id+`","offset":108882}`).want(0, `19999\n20000\n`)
	m.call("undo", `{"path":"notes.txt"}`)
	if got := read(m.home + "/notes.txt"); got != "the owner's" {
		t.Errorf("after the undo: %q", got)
	}
	m.mcp("log").want(0, "seq 20000")
	m.run(old, "token").want(1, "it has format 3") // it would not see a lock

	// The run script is still the old one.
	server := m.startDevServer()
	m.mcp("service", "restart").want(0)
	server.answers("after-the-next-restart")
}

func TestADaemonOfTheFirstReleaseCannotIgnoreTheOwner(t *testing.T) {
	slow(t)
	m := newLinux(t)
	m.start(testenv.Release(t, testenv.Release1), "serve")
	m.mcp("restart").want(1, "cannot restart itself", "termux-mcp stop")
	m.mcp("lock").want(0, "would not have seen the lock")
	m.mcp("status").want(1, "not running", "LOCKED")
}
