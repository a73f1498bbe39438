//go:build linux

package packaging

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"termux-mcp/internal/termux/api/apitest"
	"termux-mcp/internal/test/testenv"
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
	report := m.mcp("doctor").want(0, "ran a command through MCP", "failures: 0, warnings: 0")
	if strings.Contains(report.stdout, m.token()) {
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
	m.with("PATH="+scratch).run("/bin/sh", "-c", fix("port")).want(0)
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
	m.settings("MCP_WAIT=0.25")
	m.mcp("doctor").want(1).find(`warn Termux:API: .* within \d+ms.*\n +fix: .*app`)
}

func TestDoctorSaysWhenARestartIsDue(t *testing.T) {
	m := newLinux(t)
	m.serve()
	m.settings("MCP_WAIT=9\nMCP_WIAT=9\n")
	report := m.mcp("doctor").want(0, "a restart is due", "old MCP_WAIT\n     fix: termux-mcp restart", `"MCP_WIAT" is not`, "warnings: 2")
	if report.stderr != "" || strings.Contains(report.stdout, "ok   settings") {
		t.Errorf("%s%s", report.stdout, report.stderr)
	}
}

func TestDoctorLooksAtTheDaemonAndNotAtItsOwnShell(t *testing.T) {
	m := newTermux(t)
	m.with("MCP_SHELL=/bin/sh", "MCP_TOOLSETS=shell,messages").serve()
	added := t.TempDir()
	apitest.Install(t, added, apitest.Working)
	here := m.with("PATH="+m.prefix+"/bin:"+os.Getenv("PATH")+":"+added, "LD_PRELOAD=libc.so.6")
	here.mcp("doctor").want(0, "ran a command through MCP, in /bin/sh\n", "do not find the programs in "+added+"\n",
		"termux-exec is not installed", "termux-battery-status is not installed")
}

func TestDoctorFindsATermuxExecThatCrashes(t *testing.T) {
	m := newTermux(t)
	library := m.prefix + "/lib/libtermux-exec-ld-preload.so"
	testenv.BrokenTermuxExec(t, library)
	m.mcp("doctor").want(1, "ok   shell", "termux-exec was left out, as it crashes")

	broken := m.with("LD_PRELOAD=" + library)
	broken.mcp("doctor").want(1, "FAIL shell")
	broken.serve()
	m.mcp("doctor").want(1, "ok   shell", "FAIL daemon", "cannot start a program")
}

func TestDoctorCountsThisUsersProcesses(t *testing.T) {
	m := newTermux(t)
	m.android(34, "")
	m.with("MCP_MAX_RUNNING=29").mcp("doctor").want(1, "warn processes", "33 with all 29", "termux-mcp config set MCP_MAX_RUNNING 12")
	m.serve()
	defer m.mcp("stop")
	call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run_command","arguments":` +
		`{"command":"for i in $(seq 28); do sleep 300 & done; echo up; wait","until":"up"}}}`
	m.run(testenv.Need(t, "curl"), "-sS", "-H", "Authorization: Bearer "+m.token(), "-d", call, m.url()).
		want(0, "running=true", "above 32 Android kills some")
	m.mcp("doctor").want(0, "warn processes: Termux runs ", "takes 16 with all 12", "end those that you do not need")
}

func TestDoctorShowsTheLockAndTheTrash(t *testing.T) {
	m := newLinux(t)
	m.serve()
	m.mcp("doctor").want(0, "ok   trash: empty")
	write(m.home+"/video", strings.Repeat("x", 3<<20))
	call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"delete_path","arguments":{"path":"~/video"}}}`
	m.run(testenv.Need(t, "curl"), "-sS", "-H", "Authorization: Bearer "+m.token(), "-d", call, m.url()).want(0, "change_id")
	m.mcp("lock").want(0)
	m.mcp("doctor").want(0, "trash: holds 3 MiB", "warn lock", "fix: termux-mcp unlock", "listed its tools")
}

func TestDoctorChecksMessagesAndTheScreenOnlyWhenTheyAreOn(t *testing.T) {
	m := newTermux(t)
	phone := apitest.Install(t, m.prefix+"/bin", apitest.Working)
	if m.mcp("doctor").want(1); len(phone.Calls()) != 1 {
		t.Errorf("with both off, it ran %q", phone.Calls())
	}
	m.settings("MCP_TOOLSETS=all")
	phone.Reply("termux-call-log", `{"error": "Please grant the following permission to use this command: READ_CALL_LOG"}`)
	report := m.mcp("doctor").want(1, "ok   messages: sms", "warn messages: calls", "Permissions", "ok   screen: adb lists 5 elements")
	if strings.Contains(report.stdout, "parcel") || strings.Contains(report.stdout, "Sign in") {
		t.Errorf("the report shows what is private:\n%s", report.stdout)
	}
	check(os.Remove(m.prefix + "/bin/adb"))
	m.tool("adb", "echo List of devices attached")
	m.mcp("doctor").want(1, "warn screen: no phone", "Wireless debugging", "fix: adb pair localhost:PORT CODE", "fix: adb connect")
}
