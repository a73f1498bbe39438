package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"termux-mcp/internal/base/proc"
)

// unrecorded leaves out what recording adds, which has a part of its own.
const unrecorded = "MCP_UNDO_COMMANDS=off"

// commands measures what it costs that a command can outlive the daemon.
func (b *bench) commands() {
	b.commandTimes()
	fmt.Println()
	b.keeper()
}

func (b *bench) commandTimes() {
	d, echo := b.daemon("MCP_MAX_SPOOL_BYTES=4G", unrecorded), b.reference()
	defer os.RemoveAll(d.home)
	defer d.stop()
	defer echo.stop()
	heading("work", "termux-mcp", "bare", "ratio")
	compare := func(work string, rounds int, ours, bare func()) {
		t := medians(rounds, ours, bare)
		row(work, ms(t[0]), ms(t[1]), ratio(t[0], t[1]))
	}

	spawner := proc.Spawner{Env: d.cmd.Env}
	argv := must(spawner.FindShell("sh", false)).Args("true")
	runTrue := func() { expect(d.run("true"), "exit_code=0") }
	bare := func(argv ...string) func() {
		return func() {
			pid := must(syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{Env: spawner.Env}))
			must(syscall.Wait4(pid, nil, 0, nil))
			echo.run("true")
		}
	}
	compare("`run_command true`; a fork and exec of the same shell, and a round trip", 500, runTrue, bare(argv...))
	compare("the same; that shell alone, with its output collected", 500, runTrue, func() {
		must(spawner.Run(context.Background(), "", argv...))
		echo.run("true")
	})

	// Both write new files, and neither frees the old ones while it is timed.
	big, copies := b.lines(logLines), 0
	compare("200 MB of output; a pipe to a file", 7,
		func() { expect(d.run("cat "+big), "stdout_total_bytes=200000000") },
		func() {
			copies++
			shell(`cat "$1" | cat > "$2"`, big, d.path(fmt.Sprint("copy", copies)))
		})
}

func (b *bench) keeper() {
	const count, idle = 20, 5 * time.Second
	d := b.daemon("MCP_MAX_OUTPUT_BYTES=16M", unrecorded)
	pid := must(strconv.Atoi(strings.Fields(d.run("echo $PPID"))[1]))
	keeper := &server{cmd: &exec.Cmd{Process: &os.Process{Pid: pid}}}
	for range 1000 {
		d.run("true")
	}
	for range count {
		d.call("run_command", args{"command": "echo up; exec sleep 300", "until": "up"})
	}
	processes := len(strings.Fields(shell(`ps -o pid= --ppid "$1"`, fmt.Sprint(d.cmd.Process.Pid, ",", pid))))
	peak := keeper.mib("RssAnon")
	time.Sleep(6 * time.Second) // past the timers that a new command sets
	memory := keeper.mib("RssAnon")
	cpu := d.cpu() + keeper.cpu()
	time.Sleep(idle)
	cpu = d.cpu() + keeper.cpu() - cpu

	d.call("run_command", args{"command": "sleep 1; exec yes", "wait": 0})
	check(d.cmd.Process.Kill())
	_ = d.cmd.Wait() // reports the kill
	time.Sleep(idle)
	var disk int
	must(fmt.Sscan(shell(`du -sk "$1"`, d.home), &disk))
	alone := keeper.mib("RssAnon")
	began := time.Now()
	d = launch(d.home, nil, b.binary, "--host", "127.0.0.1", "--port", "0").listening()
	defer d.stop()
	expect(d.call("list_sessions", args{"running_only": true}), fmt.Sprint("count=", count+1))

	heading(fmt.Sprintf("with %d commands running", count), "measured")
	row("a start that takes them all up, to the first reply", ms(time.Since(began)))
	row("extra processes in all", fmt.Sprint(processes-count))
	row("the keeper's own memory", memory)
	row("the same, straight after 1,000 commands", peak)
	row("the same, while it follows them all and `yes` without a daemon", alone)
	row("the daemon's and the keeper's CPU time in 5 idle seconds", ms(cpu))
	row("the state folder after `yes` ran without a daemon, with `MCP_MAX_OUTPUT_BYTES=16M`", fmt.Sprintf("%.1f MiB", float64(disk)/1024))
}
