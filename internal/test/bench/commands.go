package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"termux-mcp/internal/base/proc"
)

// commands measures what it costs that a command can outlive the daemon.
func (b *bench) commands() {
	b.commandTimes()
	fmt.Println()
	b.holders()
}

func (b *bench) commandTimes() {
	d, echo := b.daemon("MCP_MAX_SPOOL_BYTES=4G"), b.reference()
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
	compare("the same; that shell below an `sh`, the least that can outlive the daemon", 500, runTrue,
		bare(append([]string{"/bin/sh", "-c", `(exec "$@"); exit`, "sh"}, argv...)...))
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

func (b *bench) holders() {
	const count, idle = 20, 5 * time.Second
	d := b.daemon()
	d.run("true")
	resident := func() int64 { return must(proc.Kilobytes(fmt.Sprint("/proc/", d.cmd.Process.Pid, "/status"), "VmRSS")) }
	before := resident()
	for range count {
		d.call("run_command", args{"command": "echo up; exec sleep 300", "until": "up"})
	}
	holders := strings.Fields(shell(`ps -o pid= --ppid "$1"`, fmt.Sprint(d.cmd.Process.Pid)))
	memory := resident() - before
	for _, pid := range holders {
		memory += must(proc.Kilobytes("/proc/"+pid+"/smaps_rollup", "Pss"))
	}
	time.Sleep(6 * time.Second) // past the timers that a new command sets
	cpu := d.cpu()
	time.Sleep(idle)
	cpu = d.cpu() - cpu

	d.call("run_command", args{"command": "yes | head -c 100000; sleep 1; exec yes", "wait": 0.5})
	check(d.cmd.Process.Kill())
	_ = d.cmd.Wait() // reports the kill
	disk := func() (kib int) {
		must(fmt.Sscan(shell(`du -sk "$1"`, d.home), &kib))
		return kib
	}
	diskBefore := disk()
	time.Sleep(idle)
	grown := disk() - diskBefore
	began := time.Now()
	d = launch(d.home, nil, b.binary, "--host", "127.0.0.1", "--port", "0").listening()
	defer d.stop()
	expect(d.call("list_sessions", args{"running_only": true}), fmt.Sprint("count=", count+1))

	heading(fmt.Sprintf("with %d commands running", count), "measured")
	row("a start that takes them all up, to the first reply", ms(time.Since(began)))
	row("extra processes for each", fmt.Sprint(len(holders)/count))
	row("extra memory for each: its holder's share (PSS) and the daemon's growth", fmt.Sprintf("%d KiB", memory/count>>10))
	row("the daemon's CPU time in 5 idle seconds", ms(cpu))
	row("disk that `yes` takes in 5 seconds without a daemon", fmt.Sprintf("%d KiB", grown))
}
