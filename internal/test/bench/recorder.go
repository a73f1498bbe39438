package main

import (
	"fmt"
	"os"
	"path/filepath"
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
		t := medians(rounds, func() { last = run(next(), false) }, func() { run(next(), true) })
		row(work, ms(t[0]), ms(t[1]), ratio(t[0], t[1]))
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
	keeper := strings.TrimSpace(strings.TrimPrefix(run("echo $PPID", false), "exit_code=0"))
	began = time.Now()
	// Each round traps an open that makes a new name, one that rewrites an old file, and eight that lose nothing.
	run(`mkdir made; for ((i = 0; i < 100000; i++)); do : >made/$i >files.tar; for n in 1 2 3 4 5 6 7 8; do : >/dev/null; done; done`, false)
	row("a million trapped calls", ms(time.Since(began)))
	row("the keeper's own memory after them", fmt.Sprintf("%.1f MiB", float64(must(proc.Kilobytes("/proc/"+keeper+"/status", "RssAnon")))/(1<<20)))
}

func goEnv(name string) string { return strings.TrimSpace(shell(`go env "$1"`, name)) }
