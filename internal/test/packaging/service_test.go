//go:build linux

package packaging

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/termux/service"
)

func (m *machine) serviceDir() string { return m.prefix + "/var/service/termux-mcp" }
func (m *machine) serviceLog() string { return read(m.prefix + "/var/log/sv/termux-mcp/current") }
func (m *machine) bootScript() string { return m.home + "/.termux/boot/termux-mcp" }

func TestServiceStartsLogsNoTokenSurvivesKillAndIsRemovedCleanly(t *testing.T) {
	m := newTermux(t).withServices()
	m.program = filepath.Join(m.home, "termux-mcp")
	write(m.program, read(built()))
	const token = "a-token-from-the-settings-file"
	m.settings("MCP_AUTH_TOKEN=" + token)

	first := m.mcp("service", "install").want(0, "http://127.0.0.1:").pid()
	m.smoke()
	if cwd := must(os.Readlink(fmt.Sprintf("/proc/%d/cwd", first))); cwd != m.home {
		t.Errorf("the daemon runs in %s", cwd)
	}
	m.until("it logs", func() bool { return strings.Contains(m.serviceLog(), "is listening on") })
	m.until("it takes the wake lock", func() bool { return read(m.prefix+"/wake-lock") != "" })

	check(syscall.Kill(first, syscall.SIGKILL))
	m.until("it is back", func() bool {
		status := m.mcp("status")
		return status.code == 0 && status.pid() != first
	})
	m.smoke()

	supervised := descendants(must(strconv.Atoi(strings.TrimSpace(read(m.prefix + "/runsvdir.pid")))))[1:]
	if len(supervised) != 4 {
		t.Errorf("want runsv, svlogd, the daemon and the keeper, got %v", supervised)
	}
	for _, text := range []string{m.serviceLog(), read(m.serviceDir() + "/run"), read(m.bootScript())} {
		if text == "" || strings.Contains(text, token) {
			t.Errorf("empty, or holds the token:\n%s", text)
		}
	}

	m.mcp("service", "remove").want(0, "removed")
	m.until("its processes are gone", func() bool { return !slices.ContainsFunc(supervised, alive) })
	if left := must(os.ReadDir(m.prefix + "/var/service")); len(left) > 0 || read(m.bootScript()) != "" {
		t.Errorf("left behind: %v, boot script %q", left, read(m.bootScript()))
	}
	if slices.ContainsFunc(m.files(), func(path string) bool { return strings.Contains(path, "/pwned") }) {
		t.Error("a path ran as a command")
	}
	m.mcp("service", "remove").want(0, "not installed")
	m.mcp("service", "status").want(1, "termux-mcp service install")
}

func TestServiceStartsAtBootUnlessStopped(t *testing.T) {
	m := newTermux(t).withServices()
	first := m.mcp("service", "install").want(0).pid()
	if m.mcp("service", "start").want(0).pid() != first {
		t.Error("start replaced a running daemon")
	}
	if m.mcp("service", "restart").want(0).pid() == first || alive(first) {
		t.Error("restart kept the old daemon")
	}
	m.mcp("service", "install").want(0, "running")

	reboot := func() {
		m.powerOff()
		m.mcp("service", "status").want(1, "termux-services is not running")
		m.with("PREFIX=", "HOME=").run(m.bootScript()).want(0)
	}
	reboot()
	m.smoke()

	m.mcp("service", "stop").want(0)
	m.mcp("status").want(1, "not running")
	reboot()
	m.until("runit has it, stopped", func() bool { return strings.Contains(m.mcp("service", "status").stderr, "is stopped") })
	m.mcp("service", "start").want(0, "http://")
}

func TestServiceUsesTheInstallersFilesButNotItsEnvironment(t *testing.T) {
	m := newTermux(t).withServices()
	config := filepath.Join(m.home, "other config")
	write(config+"/termux-mcp/env", "MCP_HOST=127.0.0.1\nMCP_PORT=0\nMCP_REPLIES=json\n")
	m = m.with("XDG_CONFIG_HOME="+config, "MCP_STATE_DIR=relative 'state'")
	const secret = "a-token-only-in-the-environment"
	// This shell starts runit too, which hands its environment to every service.
	m.with("MCP_AUTH_TOKEN="+secret, "MCP_TOOLSETS=files").mcp("service", "install").
		want(0, "does not see your environment, which sets MCP_AUTH_TOKEN, MCP_TOOLSETS\n", config)
	m.runs("echo hi").want(0, `"structuredContent"`, `"stdout":"hi\n"`)
	m.with("MCP_AUTH_TOKEN="+secret).mcp("connect", "curl").want(0, m.token())
	if strings.Contains(read(m.serviceDir()+"/run"), secret) {
		t.Error("the run script holds the token")
	}
}

func TestServiceKeepsThePathOfTheShellThatInstalledIt(t *testing.T) {
	m := newTermux(t).withServices()
	m.run("sh", m.prefix+"/etc/profile.d/start-services.sh").want(0) // as a login does, before it reads .bashrc
	write(m.home+"/bin/mine", "#!/bin/sh\necho found-it\n")
	m.with("PATH="+m.home+"/bin:"+os.Getenv("PATH")).mcp("service", "install").want(0, "this shell's PATH")
	m.runs("mine").want(0, "found-it")
	m.mcp("service", "restart").want(0)
	m.runs("mine; command -v termux-wake-lock").want(0, "found-it", "/usr/bin/termux-wake-lock")
}

func TestServiceThatCannotStartSaysWhyAndRecovers(t *testing.T) {
	m := newTermux(t).withServices()
	busy := must(net.Listen("tcp", "127.0.0.1:0"))
	defer busy.Close()
	m.settings(fmt.Sprint("MCP_PORT=", busy.Addr().(*net.TCPAddr).Port))
	m.mcp("service", "install").want(1, "fails to start", "is in use")
	m.mcp("doctor").want(1, "FAIL port", "FAIL daemon")

	// A restart does not wait for the pause between tries, which here would last an hour.
	write(m.serviceDir()+"/finish", "#!/bin/sh\nexec sleep 3600\n")
	m.mcp("service", "start").want(1, "fails to start")
	m.settings("")
	running := m.mcp("service", "restart").want(0).pid()

	m.settings("MCP_WAIT=soon")
	m.mcp("service", "restart").want(2, "MCP_WAIT")
	if m.mcp("service", "status").want(0).pid() != running {
		t.Error("a bad setting stopped the working daemon")
	}
}

func TestServiceSaysWhatIsMissingAndChangesNothing(t *testing.T) {
	machines := map[string]func(*testing.T) *machine{"not Termux": newLinux, "pkg install termux-services": newTermux}
	for missing, newMachine := range machines {
		t.Run(missing, func(t *testing.T) {
			m := newMachine(t)
			m.changesNothing(func() {
				for _, action := range []string{"install", "start", "stop", "restart", "status"} {
					m.mcp("service", action).want(1, missing)
				}
				m.mcp("service").want(2, "install, remove")
				m.mcp("service", "enable").want(2, "install, remove")
			})
		})
	}
}

func TestServiceKeepsAScriptThatTheUserWrote(t *testing.T) {
	m := newTermux(t).withServices()
	write(m.bootScript(), "#!/bin/sh\nmine\n")
	m.changesNothing(func() {
		m.mcp("service", "install").want(1, "was not written by termux-mcp")
		m.mcp("service", "remove").want(0)
	})
}

// The Google Play build may execute nothing below its prefix, except by handing it to the linker.
func TestServiceIsControlledThroughTheLinker(t *testing.T) {
	m := newTermux(t).withServices()
	linker := m.root + "/linker64"
	write(linker, "#!/bin/sh\nbasename \"$1\" >>\"$0.log\"\nexec \"$@\"\n")
	s := service.Service{
		Layout:  service.Layout{Prefix: m.prefix, Home: m.home, Program: m.program},
		Spawner: proc.Spawner{Env: proc.Setenv(nil, m.env...), Prefix: m.prefix, Linker: linker},
		Ready:   func(int) bool { return m.mcp("status").code == 0 },
	}
	check(s.Install())
	if status := must(s.Restart(service.Leave)); status.Pid != m.mcp("status").want(0).pid() {
		t.Errorf("status %+v", status)
	}
	if loaded := strings.Fields(read(linker + ".log")); !slices.Contains(loaded, "sv") || !slices.Contains(loaded, "sh") {
		t.Errorf("the linker loaded only %v", loaded)
	}
}
