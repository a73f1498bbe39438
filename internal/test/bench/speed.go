package main

import "fmt"

const logLines = 4_000_000 // 200 MB

func (b *bench) speed() {
	d := b.daemon()
	defer d.stop()
	big := b.lines(logLines)
	t := medians(15, func() {
		expect(d.call("read_file", args{"path": big, "offset": 3_000_000, "limit": 1}), "line 003000000")
	}, func() { shell(`exec wc -l "$1"`, big) })
	heading("work", "termux-mcp", "bare", "ratio")
	row("line 3,000,000 of 200 MB; `wc -l`", ms(t[0]), ms(t[1]), ratio(t[0], t[1]))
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
