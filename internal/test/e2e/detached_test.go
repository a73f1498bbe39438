package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"termux-mcp/internal/test/testenv"
)

// sleepAs is a quoted script that leaves its pid in a file.
func sleepAs(file string) string { return `'echo $$ > ` + file + `; exec sleep 300'` }

func (h *home) pid(file string) string {
	h.t.Helper()
	equal(h.t, h.alive(file), true)
	return strings.TrimSpace(h.read(file))
}

// processesIn lists those whose working folder is the home, which finds an agent's without relying on the keeper's means.
func (d *daemon) processesIn() (found []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); dir == d.dir && link != fmt.Sprintf("/proc/%d/cwd", d.cmd.Process.Pid) {
			command, _ := os.ReadFile(filepath.Dir(link) + "/cmdline")
			found = append(found, fmt.Sprintf("%s %q", link, command))
		}
	}
	return found
}

func TestAfterLockNoProcessOfAnAgentIsAlive(t *testing.T) {
	for _, state := range []string{"with the daemon", "without it"} {
		t.Run(state, func(t *testing.T) {
			d := startDurable(t)
			setsid, tmux := testenv.Need(t, "setsid"), testenv.Need(t, "tmux")
			t.Cleanup(func() { d.write("enough", "") })
			// Each of these starts its successor in a new session and exits, so no pid lives for long.
			d.write("hop", `[ -e enough ] || [ ! -e hop ] || { echo >> hops; `+setsid+` sh hop & }`)
			scripts := map[string]string{
				"nohup":    "nohup sh -c " + sleepAs("nohup") + " >/dev/null 2>&1 &",
				"setsid":   setsid + " sh -c " + sleepAs("setsid") + " &",
				"double":   "( (" + setsid + " env -i /bin/sh -c 'echo $$ > double; exec /bin/sleep 300' &) & ) >/dev/null 2>&1",
				"tmux":     tmux + " -S socket new-session -d sh -c " + sleepAs("tmux"),
				"stubborn": setsid + ` sh -c 'trap "" TERM; echo $$ > stubborn; while :; do sleep 1 & sleep 0.1; done' >/dev/null 2>&1 &`,
			}
			for _, script := range scripts {
				d.run(script)
			}
			d.call("run_command", args{"command": "echo $$ > bot; exec sleep 300", "service": "bot", "wait": 0})
			d.run(`trap "" TERM; env -i PATH="$PATH" sh hop >/dev/null 2>&1`)
			for name := range scripts {
				d.pid(name)
			}
			d.pid("bot")
			if state == "without it" {
				d.stop(syscall.SIGKILL)
			}
			out, _ := d.cli(0, "lock")
			hops := d.read("hops")
			contains(t, out, "Locked.", "Ended bot:", "detached process "+strings.TrimSpace(d.read("nohup"))+": sleep 300")
			equal(t, strings.Join(d.processesIn(), "\n"), "")

			d.cli(0, "unlock")
			d.stop(syscall.SIGTERM)
			d = d.serve()
			equal(t, d.text("list_sessions", args{"running_only": true}), "count=0")
			equal(t, len(d.read("hops")), len(hops))
		})
	}
}

func TestDetachedProcessesAreListedLeftWorkingAndEndedByTheirPid(t *testing.T) {
	d := startDurable(t)
	t.Cleanup(func() { d.cli(0, "lock") })
	d.run(`nohup sh -c 'echo $$ > parent; sh -c "echo \$\$ > child; exec sleep 301"; :' >/dev/null 2>&1 &`)
	id := d.job("(" + testenv.Need(t, "setsid") + " sh -c " + sleepAs("other") + " >/dev/null 2>&1 &); sh -c " + sleepAs("followed") + "; :")
	parent, child, other, followed := d.pid("parent"), d.pid("child"), d.pid("other"), d.pid("followed")
	eventually(t, "they are listed", func() bool {
		list := d.text("list_sessions", nil)
		return strings.Contains(list, "pid="+child+` command="sleep 301"`) && strings.Contains(list, "pid="+other+` command="sleep 300"`)
	})
	lacks(t, d.text("list_sessions", nil), "pid="+followed, "keeper")
	status, _ := d.cli(0, "status")
	contains(t, status, "detached 3 running", parent, child+"  sleep 301")

	for _, pid := range []any{followed, os.Getpid(), d.cmd.Process.Pid, d.keeper(), 1, 0} {
		_, message := d.cli(1, "kill", fmt.Sprint(pid))
		contains(t, message, "no detached process")
	}
	contains(t, d.call("kill_session", args{"session_id": id}).Note, "not ended: pid "+other+".")
	out, _ := d.cli(0, "stop")
	contains(t, out, "kill "+parent, "kill "+other)
	d.cli(0, "kill", parent)
	equal(t, fmt.Sprint(d.alive("parent"), d.alive("child"), d.alive("other")), "false false true")
}
