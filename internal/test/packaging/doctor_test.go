//go:build linux

package packaging

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"termux-mcp/internal/termux/api/apitest"
)

func (m *machine) android(level int, killer string) {
	m.tool("getprop", fmt.Sprintf("case $1 in *.sdk) echo %d ;; *phantom_procs) echo %s ;; esac", level, killer))
}

func TestDoctorCallsTheRunningDaemon(t *testing.T) {
	m := newLinux(t)
	m.changesNothing(func() {
		m.mcp("doctor").want(1, "ok   shell", "is free", "FAIL daemon: not running\n     fix: termux-mcp serve", "not Termux")
	})
	m.serve()
	if report := m.mcp("doctor").want(0, "ran a command through MCP", "failures: 0, warnings: 0"); strings.Contains(report.stdout, m.token()) {
		t.Error("the report holds the token")
	}
	m.mcp("log").want(0, "run_command")
	m.with("MCP_AUTH_TOKEN=another-token-than-the-daemons").mcp("doctor").want(1, "refuses the token", "fix: unset MCP_AUTH_TOKEN")
}

func TestDoctorCopesWithoutShellToolsOrToken(t *testing.T) {
	m := newLinux(t)
	m.serve("--toolsets", "files", "--no-auth")
	m.mcp("doctor").want(0, "listed its tools", "asks for no token")
}

func TestDoctorsFixesWorkAsPasted(t *testing.T) {
	m := newLinux(t)
	fix := func(topic string) string { return m.mcp("doctor").want(1).find(`FAIL ` + topic + `: .*\n +fix: (.*)`) }

	busy := must(net.Listen("tcp", "127.0.0.1:0"))
	defer busy.Close()
	m.settings(fmt.Sprint("MCP_PORT=", busy.Addr().(*net.TCPAddr).Port))
	m.run("sh", "-c", fix("port")).want(0)
	m.mcp("config").want(0, "MCP_PORT=8089", "MCP_HOST=127.0.0.1")

	m.settings("TERMINAL_CWD=~/work here")
	m.run("sh", "-c", fix("settings")).want(0)
	m.token()
	write(m.home+"/.local/state/termux-mcp/token", "short")
	m.with("PATH="+scratch).run("/bin/sh", "-c", fix("token")).want(0)
	m.mcp("doctor").want(1, "failures: 1,", "not running")

	m.with("MCP_SHELL=/bin/false").mcp("doctor").want(1, "FAIL shell", "fix: unset MCP_SHELL")
}

func TestDoctorGoesOnAfterABadSetting(t *testing.T) {
	m := newTermux(t)
	m.android(34, "")
	m.settings("MCP_PORT=eighty")
	m.mcp("doctor").want(2, `FAIL settings: bad setting MCP_PORT="eighty"`, "ok   shell",
		"fix: pkg install termux-services && termux-mcp service install", "fix: termux-wake-lock",
		"fix: termux-setup-storage", "Disable child process restrictions", "pkg install termux-api")
}

func TestDoctorKnowsEachAndroidsProcessKiller(t *testing.T) {
	m := newTermux(t)
	for level, want := range map[int]string{
		30: "has no phantom process killer", 31: "max_phantom_processes", 32: "settings_enable_monitor_phantom_procs false",
		33: "settings_enable_monitor_phantom_procs false", 36: "Disable child process restrictions", 0: "version is unknown",
	} {
		m.android(level, "")
		m.mcp("doctor").want(1, want)
	}
}

func TestDoctorFindsNothingOnAPhoneThatIsSetUp(t *testing.T) {
	m := newTermux(t).withServices()
	m.android(35, "false")
	apitest.Install(t, m.prefix+"/bin", apitest.Working)
	check(os.MkdirAll(m.home+"/storage/shared", 0o700))
	write(m.prefix+"/lib/libtermux-exec.so", "") // the loader passes over it
	m.mcp("service", "install").want(0)
	m.mcp("doctor").want(0, "ok   service", "ok   storage", "ok   Termux:API", "killer is off", "ran a command", "failures: 0, warnings: 0")
	m.with("MCP_WAIT=9").mcp("doctor").want(0, "MCP_WAIT is set in your environment")
}

func TestDoctorDoesNotHangWithoutTheAPIApp(t *testing.T) {
	m := newTermux(t)
	apitest.Install(t, m.prefix+"/bin", apitest.NoApp)
	m.mcp("doctor").want(1).find(`warn Termux:API: .*\n +fix: .*app`)
}
