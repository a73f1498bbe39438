package main

import (
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

const logLines = 4_000_000 // 200 MB

func (b *bench) speed() {
	d := b.daemon()
	defer d.stop()
	echo, minimal := b.reference("echo"), b.reference("minimal")
	defer echo.stop()
	defer minimal.stop()
	heading("work", "termux-mcp", "bare", "ratio", "target")
	compare := func(work, target string, rounds int, ours, bare func()) {
		t := medians(rounds, ours, bare)
		row(work, ms(t[0]), ms(t[1]), ratio(t[0], t[1]), target)
	}

	runTrue := func() { expect(d.run("true"), "exit_code=0") }
	compare("`run_command true`; a fork, an exec and a round trip", "1.3", 2000, runTrue, func() {
		pid := must(syscall.ForkExec("/bin/sh", []string{"sh", "-c", "true"}, nil))
		must(syscall.Wait4(pid, nil, 0, nil))
		echo.run("true")
	})
	compare("the same; a spawn that collects the output, and a round trip", "1.3", 2000, runTrue, func() {
		spawnTrue()
		echo.run("true")
	})
	compare("the same; a minimal mcp-go server", "", 2000, runTrue, func() { minimal.run("true") })

	source, next := must(os.ReadFile(b.lines(2000))), toggler(1000)
	check(os.WriteFile(d.path("source"), source, 0o644))
	compare("one edit in 2,000 lines, undo on; a synced write, a rename and a round trip", "3", 500,
		func() {
			old, replacement := next()
			expect(d.edit("source", old, replacement), "change_id=")
		},
		func() {
			f := must(os.Create(d.path("temporary")))
			must(f.Write(source))
			check(f.Sync())
			check(f.Close())
			check(os.Rename(f.Name(), d.path("bare")))
			echo.run("true")
		})

	// Both write new files, and neither frees the old ones while it is timed.
	big, copies := b.lines(logLines), 0
	spooler := b.daemon("MCP_MAX_SPOOL_BYTES=4G")
	compare("200 MB of output; a pipe to a file", "1.5", 7,
		func() { expect(spooler.run("cat "+big), "stdout_total_bytes=200000000") },
		func() {
			copies++
			shell(`cat "$1" | cat > "$2"`, big, spooler.path(fmt.Sprint("copy", copies)))
		})
	spooler.stop()
	check(os.RemoveAll(spooler.home))

	compare("line 3,000,000 of 200 MB; `wc -l`", "1.5", 15,
		func() {
			expect(d.call("read_file", args{"path": big, "offset": 3_000_000, "limit": 1}), "line 003000000")
		},
		func() { shell(`exec wc -l "$1"`, big) })

	tree := strings.TrimSpace(shell("go env GOROOT")) + "/src"
	for _, pattern := range []string{"ErrUnexpectedEOF", `func \w+Context\(`} {
		var ours, theirs string
		compare("search of Go's source for `"+pattern+"`; ripgrep", "1.5", 15,
			func() {
				ours = d.call("search_files", args{"path": tree, "text": pattern, "regex": true, "max_results": 5000})
			},
			func() { theirs = shell(`exec rg --hidden --heading -n -e "$1" "$2"`, pattern, tree) })
		if got := places(ours); len(got) == 0 || !slices.Equal(got, places(theirs)) {
			log.Panicf("the matches of %s differ from ripgrep's", pattern)
		}
	}
	fmt.Printf("\nPeak memory of the daemon: %s.\n", d.mib("VmHWM"))
}

// places lists the files and line numbers in a search's output.
func places(output string) (all []string) {
	file, number := "", regexp.MustCompile(`^\d+:`)
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "/") {
			file = line
		} else if n := number.FindString(line); n != "" {
			all = append(all, file+n)
		}
	}
	slices.Sort(all)
	return all
}

// scale measures each cost at a usual size and at ten times that.
func (b *bench) scale() {
	heading("cost", "usual size", "time", "at ten times", "ratio")
	compare := func(cost string, usual int, prepare func(d *server, size int) func()) {
		var tasks []func()
		for _, size := range []int{usual, 10 * usual} {
			d := b.daemon(fmt.Sprint("MCP_MAX_SESSIONS=", size%100_000+1))
			defer d.stop()
			tasks = append(tasks, prepare(d, size))
		}
		t := medians(21, tasks...)
		row(cost, fmt.Sprint(usual), ms(t[0]), ms(t[1]), ratio(t[1], t[0]))
	}
	editing := func(d *server, lines, edits int) func() {
		shell(`cp "$1" "$2"`, b.lines(lines), d.path("f"))
		var togglers []func() (string, string)
		for i := range edits {
			togglers = append(togglers, toggler(1+i*lines/edits))
		}
		return func() {
			var list []args
			for _, next := range togglers {
				old, replacement := next()
				list = append(list, args{"old_text": old, "new_text": replacement})
			}
			d.call("edit_file", args{"path": "f", "edits": list})
		}
	}
	repeat := func(times int, task func()) func() {
		for range times {
			task()
		}
		return task
	}
	compare("edits in one call", 20, func(d *server, n int) func() { return editing(d, 2000, n) })
	compare("an edit, by lines in the file", 2000, func(d *server, n int) func() { return editing(d, n, 1) })
	compare("`list_dir`, by entries", 5000, func(d *server, n int) func() {
		shell(`cd "$1"; seq "$2" | xargs touch`, d.home, fmt.Sprint(n))
		return func() { d.call("list_dir", args{}) }
	})
	compare("a kept command and `list_sessions`, by kept sessions", 50, func(d *server, n int) func() {
		return repeat(n, func() {
			d.run("seq 3000")
			d.call("list_sessions", args{})
		})
	})
	compare("an edit and its undo by path, by undo history", 200, func(d *server, n int) func() {
		repeat(n, editing(d, 20, 1))
		return func() {
			d.edit("f", "line 000000002", "two")
			d.call("undo", args{"path": "f"})
		}
	})
}
