//go:build linux

package packaging

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// started tells one start of the daemon from the next.
func (m *machine) started() string {
	return read(m.home + "/.local/state/termux-mcp/sessions/daemon-1/daemon")
}

func (m *machine) address() string {
	return strings.TrimSuffix(strings.TrimPrefix(m.url(), "http://"), "/mcp")
}

// stallUpload begins an upload of one byte, and returns once the daemon waits for it.
func (m *machine) stallUpload() (finish func() (status int)) {
	m.Helper()
	conn := must(net.Dial("tcp", m.address()))
	m.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "PUT /files%s/uploaded HTTP/1.1\r\nHost: x\r\nX-API-Key: %s\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n",
		m.root, m.token())
	replies := bufio.NewReader(conn)
	next := func() int {
		reply, err := http.ReadResponse(replies, nil)
		check(err)
		defer reply.Body.Close()
		return reply.StatusCode
	}
	next()
	return func() int {
		fmt.Fprint(conn, "x")
		return next()
	}
}

// restartBehindAnUpload returns once a restart waits for an upload.
func (m *machine) restartBehindAnUpload() (finishUpload func() int, restarted <-chan result) {
	m.Helper()
	log := m.root + "/log"
	m.start("sh", "-c", `exec "$0" serve >"$1" 2>&1`, m.program, log)
	finishUpload = m.stallUpload()
	done := make(chan result, 1)
	go func() { done <- m.mcp("restart") }()
	m.until("the restart waits", func() bool { return strings.Contains(read(log), "Restarting once") })
	return finishUpload, done
}

func TestADaemonAnswersWhileItsRestartWaitsAndThenLosesNoUpload(t *testing.T) {
	m := newLinux(t)
	finishUpload, restarted := m.restartBehindAnUpload()
	m.runs("echo answers").want(0, "exit_code=0")
	if status := finishUpload(); status != http.StatusCreated {
		t.Errorf("the upload got %d", status)
	}
	(<-restarted).want(0, "Restarted")
}

func TestStopStopsADaemonWhoseRestartWaits(t *testing.T) {
	m := newLinux(t)
	_, restarted := m.restartBehindAnUpload()
	server := m.startDevServer()
	pid := m.mcp("stop").want(0, "Stopped process").pid()
	(<-restarted).want(1, "ended instead of restarting")
	server.hasEnded()
	if alive(pid) {
		t.Error("the daemon lives")
	}
}

func TestThroughAStormOfRestartsTheDaemonIsListedAndRefusesNobody(t *testing.T) {
	m := newLinux(t)
	m.serve()
	pid, address := m.mcp("status").pid(), m.address()
	for range 10 {
		for before := m.started(); m.started() == before && alive(pid); {
			check(syscall.Kill(pid, syscall.SIGUSR1))
			must(net.Dial("tcp", address)).Close()
		}
		m.mcp("status").want(0, fmt.Sprint("process ", pid))
	}
	var results [3]result
	var all sync.WaitGroup
	for i := range results {
		all.Go(func() { results[i] = m.mcp("restart") })
	}
	all.Wait()
	for _, r := range results {
		r.want(0, fmt.Sprint("Restarted process ", pid))
	}
	// What crosses the exec must not reach a command.
	m.runs("ls -l /proc/self/fd/ | grep -e socket -e /sessions/; env | grep HANDOVER").want(0, `"exit_code=1"`)
}

func TestStopHoldsAtAnyMomentOfARestart(t *testing.T) {
	m := newLinux(t)
	for range 5 {
		m.serve()
		pid := m.mcp("status").pid()
		var restarting sync.WaitGroup
		restarting.Go(func() {
			for alive(pid) { // it is our child, so its id is not reused
				_ = syscall.Kill(pid, syscall.SIGUSR1)
			}
		})
		stopped := m.mcp("stop")
		lives := alive(pid)
		_ = syscall.Kill(pid, syscall.SIGKILL)
		restarting.Wait()
		if stopped.want(0, fmt.Sprint("Stopped process ", pid)); lives {
			t.Fatal("the daemon lives")
		}
	}
}

func TestRestartAndStopHoldWhileRunitReplacesTheDaemon(t *testing.T) {
	m := newTermux(t).withServices()
	leave := func(daemon int) {
		check(syscall.Kill(daemon, syscall.SIGUSR2))
		m.until("the daemon has left", func() bool { return !alive(daemon) })
	}
	leave(m.mcp("service", "install").want(0).pid())
	leave(m.mcp("restart").want(0, "Restarted").pid())
	m.mcp("stop").want(0, "The service is stopped")
	m.mcp("service", "status").want(1, "is stopped")
	m.mcp("status").want(1, "not running")
}

// killRunit kills what Android kills first, which is all that is older than the daemon.
func (m *machine) killRunit(daemon int) {
	pidFile := m.prefix + "/runsvdir.pid"
	spared := descendants(daemon)
	runit := slices.DeleteFunc(descendants(must(strconv.Atoi(strings.TrimSpace(read(pidFile))))), func(pid int) bool {
		return slices.Contains(spared, pid)
	})
	for _, pid := range runit {
		_ = syscall.Kill(pid, syscall.SIGKILL) // a child of the run script may have just ended
	}
	m.until("runit ends", func() bool { return !slices.ContainsFunc(runit, alive) })
	check(os.Remove(pidFile))
}

func TestANewRunitTakesOverTheDaemonThatOutlivedTheOld(t *testing.T) {
	m := newTermux(t).withServices()
	orphan := m.mcp("service", "install").want(0).pid()
	m.settings("MCP_PORT=" + strings.Split(m.address(), ":")[1])
	server := m.startDevServer()
	m.killRunit(orphan)
	m.mcp("service", "status").want(1, fmt.Sprint("process ", orphan, " serves"), "was killed")
	m.mcp("restart").want(0) // it still knows that it is the service's

	m.run("sh", m.prefix+"/etc/profile.d/start-services.sh").want(0) // as the next login does
	m.until("the new daemon serves", func() bool {
		status := m.mcp("status")
		return !alive(orphan) && status.code == 0
	})
	m.mcp("service", "status").want(0, fmt.Sprint("process ", m.mcp("status").pid()))
	server.answers("after-the-takeover")
}

func TestEachWayToStopEndsADaemonThatOutlivedRunit(t *testing.T) {
	for _, line := range []string{"stop", "service stop", "service remove"} {
		t.Run(line, func(t *testing.T) {
			m := newTermux(t).withServices()
			orphan := m.mcp("service", "install").want(0).pid()
			server := m.startDevServer()
			m.killRunit(orphan)
			m.mcp(strings.Fields(line)...).want(0, "The service")
			server.hasEnded()
			_, err := os.Stat(m.serviceDir() + "/down")
			if alive(orphan) || err != nil && read(m.serviceDir()+"/run") != "" {
				t.Error("the daemon lives, or would start with the next login")
			}
		})
	}
}

func TestServiceStopNamesADaemonThatIsNotTheServices(t *testing.T) {
	m := newTermux(t).withServices()
	m.mcp("service", "install").want(0)
	m.mcp("service", "stop").want(0)
	m.serve()
	m.mcp("service", "stop").want(0, fmt.Sprint("Process ", m.mcp("status").pid(), " still serves"))
}
