package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"termux-mcp/internal/instance"
	"termux-mcp/internal/owner"
	"termux-mcp/internal/state"
	"termux-mcp/session"
)

// bot notes each of its starts.
const bot = "echo $$ >> starts; echo $$ > pid; echo up; exec sleep 300"

func (d *daemon) service(name, command string) result {
	d.t.Helper()
	return d.call("run_command", args{"command": command, "service": name, "until": "up"})
}

func (h *home) awaitStarts(n int) {
	h.t.Helper()
	eventually(h.t, fmt.Sprint("it has started ", n, " times"), func() bool {
		starts := strings.Fields(h.read("starts"))
		return len(starts) >= n && h.read("pid") == starts[len(starts)-1]+"\n"
	})
	equal(h.t, len(strings.Fields(h.read("starts"))), n)
}

func TestAServiceRunsOnceThroughItsOwnDeathTheDaemonsAndTheKeepers(t *testing.T) {
	d := startDurable(t)
	id := d.service("bot", bot).SessionID
	equal(t, d.call("run_command", args{"command": bot, "service": "bot", "wait": 0}).SessionID, id)

	d.stop(syscall.SIGKILL)
	d.sh("kill $(cat pid)")
	d.awaitStarts(2) // with no daemon
	d = d.serve()
	contains(t, d.text("list_sessions", nil), "session_id="+id+" running=true service=bot restarts=1")
	contains(t, d.text("wait_session", args{"session_id": "bot", "until": "up"}), "up\n", "bot died of SIGTERM; it starts again in 1s")

	d.sh("cp pid before")
	d.killWithKeeper()
	d = d.serve()
	d.awaitStarts(3)
	equal(t, d.alive("before"), false)

	must(t, syscall.Kill(d.keeper(), syscall.SIGKILL))
	d.sh("kill $(cat pid)")
	d.awaitStarts(4)

	d.cli(0, "stop")
	equal(t, d.alive("pid"), false)
	status, _ := d.cli(1, "status")
	contains(t, status, "bot starts with the daemon")
	d = d.serve()
	d.awaitStarts(5)

	d.service("bot", "echo $$ > second; echo up; exec sleep 300")
	equal(t, fmt.Sprint(d.alive("pid"), d.alive("second")), "false true")
}

func TestAServiceIsEndedForGood(t *testing.T) {
	for name, end := range map[string]func(*daemon){
		"kill_session": func(d *daemon) { equal(d.t, d.call("kill_session", args{"session_id": "bot"}).Running, false) },
		"kill":         func(d *daemon) { d.cli(0, "kill", "bot") },
		"kill after a stop": func(d *daemon) {
			d.cli(0, "stop")
			d.cli(0, "kill", "bot")
		},
		"kill from another process": func(d *daemon) {
			p := d.pipe("stdio")
			contains(d.t, p.call(1, "run_command", args{"command": bot, "service": "bot"}), "running=true", "service=bot")
			contains(d.t, p.call(2, "kill_session", args{"session_id": "bot"}), "signal=SIGTERM")
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := startDurable(t)
			d.service("bot", bot)
			end(d)
			equal(t, d.alive("pid"), false)
			d.stop(syscall.SIGTERM)
			d = d.serve()
			equal(t, d.text("list_sessions", args{"running_only": true}), "count=0")
			contains(t, d.text("read_output", args{"session_id": "bot"}), "up")
			d.awaitStarts(1)
		})
	}
}

func TestAServiceThatFailsAtOnceBacksOffAndShowsWhy(t *testing.T) {
	d := startDurable(t)
	const failing = "nohup sleep 300 >/dev/null 2>&1 & echo $! >> left; echo no token >&2; exit 3"
	r := d.call("run_command", args{"command": failing, "service": "bot", "wait": 60})
	equal(t, fmt.Sprint(r.exit(), " ", r.Stderr, r.Note), "3 no token\n[termux-mcp: bot exited with code 3; it starts again in 1s]\n")
	contains(t, d.text("wait_session", args{"session_id": "bot", "until": "again in 2s"}), "restarts=1", "no token")
	d.cli(0, "kill", "bot")
	r = d.finish(r)
	equal(t, r.CutOff, true)
	equal(t, strings.Join(d.processesIn(), "\n"), "") // or each start would add one
}

func TestAServiceIsNotStartedAgainWithoutItsToken(t *testing.T) {
	d := startDurable(t)
	out, _ := d.cli(0, "token", "add", "guest")
	guest := *d
	guest.auth = strings.TrimSpace(out)
	guest.service("bot", bot)
	guest.service("other", "echo up; exec sleep 300")
	d.cli(0, "token", "revoke", "guest")
	d.sh("kill $(cat pid)")
	contains(t, d.finish(result{SessionID: "bot", Running: true}).Note, "its token has gone")
	d.stop(syscall.SIGTERM)
	d = d.serve()
	status, _ := d.cli(0, "status")
	contains(t, status, "0 running")
	lacks(t, status, "service")
}

func TestAServicesLatestOutputIsOnDiskAndBounded(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	t.Cleanup(func() { h.cli(0, "lock") })
	p := h.pipe("stdio")
	p.call(1, "run_command", args{"command": untilGo + "seq 900000; exec sleep 300", "service": "bot", "wait": 0})
	p.in.Close() // which ends no service
	must(t, p.cmd.Wait())
	h.write("go", "")
	eventually(t, "the owner sees the last line", func() bool {
		out, err := (&owner.Owner{Instance: &instance.Instance{State: state.Dir(h.state(""))}}).Output("bot", session.Stdout, -14, 100)
		return err == nil && out.Running && string(out.Data) == "899999\n900000\n"
	})
	var size int64
	files, _ := os.ReadDir(h.state("sessions/stdio-1"))
	for _, file := range files {
		info, _ := file.Info()
		size += info.Size()
	}
	equal(t, size < 1600<<10, true)
	r := h.serve().call("wait_session", args{"session_id": "bot", "wait": 0})
	equal(t, fmt.Sprint(r.Running, r.StdoutTotalBytes, strings.HasSuffix(r.Stdout, "\n900000\n")), fmt.Sprint(true, len(seq(900000)), true))
}

func TestBadServicesRunNothing(t *testing.T) {
	d := startDurable(t)
	for _, name := range []string{"../x", "12", "a b", strings.Repeat("a", 33), d.job("true")} {
		d.fails("run_command", args{"command": "touch ran", "service": name}, "cannot name a service")
	}
	d.fails("run_command", args{"command": "touch ran", "service": "a", "pty": true}, "neither pty nor timeout")
	for i := range 8 {
		d.service(fmt.Sprint("bot", i), "echo up; exec sleep 300")
	}
	d.fails("run_command", args{"command": "touch ran", "service": "ninth"}, "8 services already")
	equal(t, exists(d.path("ran")), false)
}
