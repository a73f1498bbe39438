package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"termux-mcp/internal/base/proc"
)

// recording measures what undo for commands costs, against the same commands with `permanent`.
func (b *bench) recording() {
	d := b.daemon("MCP_UNDO_COMMANDS=on", "GOFLAGS=-buildvcs=false", "GOCACHE="+goEnv("GOCACHE"), "GOMODCACHE="+goEnv("GOMODCACHE"))
	defer os.RemoveAll(d.home)
	defer d.stop()
	run := func(command string, permanent bool) string {
		reply := d.call("run_command", args{"command": command, "wait": 240, "permanent": permanent})
		expect(reply, "exit_code=0")
		return reply
	}
	keeper := strings.TrimSpace(strings.TrimPrefix(run("echo $PPID", false), "exit_code=0"))
	heading("command", "recorded", "unrecorded", "ratio")
	var last string
	// Each run gets a new folder, which prepare fills outside the timing.
	compare := func(work string, rounds int, prepare, command string) {
		var dirs []string
		for i := range 2 * (rounds + 1) {
			dirs = append(dirs, ".")
			if prepare != "" {
				dirs[i] = must(os.MkdirTemp(d.home, "work"))
				shell(`cd "$1"; `+prepare, dirs[i])
			}
		}
		shell("sync")
		next := func() (dir string) { dir, dirs = dirs[0], dirs[1:]; return "cd " + dir + "; " + command }
		var cpu [2][]time.Duration
		timed := func(side int) string {
			before := familyCPU(keeper)
			defer func() { cpu[side] = append(cpu[side], familyCPU(keeper)-before) }()
			return run(next(), side == 1)
		}
		t := medians(rounds, func() { last = timed(0) }, func() { timed(1) })
		row(work, ms(t[0]), ms(t[1]), ratio(t[0], t[1]))
		if t[1] > time.Second { // The disk decides much of a long one's time, and a short one's CPU time is too coarse.
			a, b := median(cpu[0][1:]), median(cpu[1][1:])
			row("the same, in CPU time", ms(a), ms(b), ratio(a, b))
		}
	}

	compare("`true`", 500, "", "true")
	module := filepath.Dir(goEnv("GOMOD"))
	compare("a warm `go build` of this project", 5, "", "go build -C "+module+" -o ~/built .")
	clients := module + "/internal/test/e2e/clients"
	cache := b.newHome()
	shell(`cd "$1"; cp "$2"/package*.json .; npm ci --ignore-scripts --cache "$3" --no-audit --no-fund >/dev/null`, b.newHome(), clients, cache)
	compare("`npm ci` from the cache", 3, "cp "+clients+"/package*.json .",
		"npm ci --ignore-scripts --offline --no-audit --no-fund --cache "+cache)
	const files = `for d in $(seq %d); do mkdir -p tree/$d; seq 100 | split -l1 - tree/$d/; done`
	shell(`cd "$1"; `+fmt.Sprintf(files, 30)+"; tar cf files.tar tree", d.home)
	compare("unpacking 3,000 files", 7, ":", "tar xf ../files.tar")
	compare("`rm -r` of 20,000 files", 3, fmt.Sprintf(files, 200), "rm -r tree")

	fmt.Println()
	heading("afterwards", "measured")
	expect(last, "deleted=20000")
	cpu, began := d.cpu(), time.Now()
	d.call("undo", args{"change_id": field(last, "change_id")})
	row("the undo of that `rm -r`: CPU, and time", ms(d.cpu()-cpu)+", "+ms(time.Since(began)))
	began = time.Now()
	// After one loss, each round makes a new name, tries to remove eight that are not there, and opens an old file to write.
	run(`mkdir made; rm built; perl -e 'for (1..100000) { open F, ">made/$_"; unlink 1..8; open F, "+<files.tar" }'`, false)
	row("a million trapped calls", ms(time.Since(began)))
	row("the keeper's own memory after them", fmt.Sprintf("%.1f MiB", float64(must(proc.Kilobytes("/proc/"+keeper+"/status", "RssAnon")))/(1<<20)))
}

// familyCPU is the time that a process and the children that it has reaped have run.
func familyCPU(pid string) (total time.Duration) {
	const tick = 10 * time.Millisecond
	_, stat, _ := strings.Cut(string(must(os.ReadFile("/proc/"+pid+"/stat"))), ") ")
	for _, ticks := range strings.Fields(stat)[11:15] {
		total += time.Duration(must(strconv.Atoi(ticks))) * tick
	}
	return total
}

func goEnv(name string) string { return strings.TrimSpace(shell(`go env "$1"`, name)) }
