package main

import (
	"fmt"
	"strings"
)

// scope compares a folder token, whose every path is checked, with the owner's.
func (b *bench) scope() {
	d := b.daemon("MCP_WAIT=120")
	defer d.stop()
	dir := d.path("granted")
	shell(`mkdir "$1"; cd "$1"; for i in $(seq 30); do mkdir -p many/$i; (cd many/$i; seq 1000 | split -l 1 -a 3); done`, dir)
	scoped := *d
	scoped.token = strings.TrimSpace(shell(`HOME=$1 "$2" token add scoped --folder "$3" 2>/dev/null`, d.home, b.binary, dir))
	made := 0
	heading("work", "a folder token", "the owner's", "ratio")
	compare := func(work, tool string, rounds int, arguments func(fresh string) args) {
		as := func(client *server) func() {
			return func() {
				made++
				expect(client.call(tool, arguments(fmt.Sprint(dir, "/", made))), "change_id=")
			}
		}
		t := medians(rounds, as(&scoped), as(d))
		row(work, ms(t[0]), ms(t[1]), ratio(t[0], t[1]))
	}
	compare("a write 1,000 folders deep", "write_file", 3, func(fresh string) args {
		return args{"path": fresh + strings.Repeat("/d", 1000), "content": "text"}
	})
	compare("a copy of 30,000 files", "copy_path", 1, func(fresh string) args { return args{"source": dir + "/many", "destination": fresh} })
}
