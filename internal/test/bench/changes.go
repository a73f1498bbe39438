package main

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"
)

// changes measures the trash and grouped changes.
func (b *bench) changes() {
	d := b.daemon()
	defer d.stop()
	// timed gives the median time of a call, which it undoes after each round.
	timed := func(rounds int, tool string, a args) time.Duration {
		var times []time.Duration
		for range rounds {
			start := time.Now()
			reply := d.call(tool, a)
			times = append(times, time.Since(start))
			d.call("undo", args{"change_id": field(reply, "change_id")})
		}
		slices.Sort(times)
		return times[rounds/2]
	}
	files := func(count int) (paths []string) {
		dir := d.path(fmt.Sprint("photos", count))
		check(os.MkdirAll(dir, 0o755))
		for i := range count {
			paths = append(paths, fmt.Sprintf("%s/IMG_%04d.jpg", dir, i))
			check(os.WriteFile(paths[i], []byte("a photo\n"), 0o644))
		}
		return paths
	}

	heading("work", "termux-mcp", "beside", "ratio")
	check(os.WriteFile(d.path("small"), make([]byte, 2<<10), 0o644))
	shell(`fallocate -l 2G "$1"`, d.path("large"))
	small, large := timed(51, "delete_path", args{"path": "small"}), timed(51, "delete_path", args{"path": "large"})
	row("a delete of 2 GB; one of 2 KB", ms(large), ms(small), ratio(large, small))
	check(os.Remove(d.path("large")))

	paths := files(1000)
	check(os.Mkdir(d.path("bare"), 0o755))
	var bare []time.Duration
	for range 11 {
		start := time.Now()
		for i, path := range paths {
			check(syscall.Rename(path, d.path(fmt.Sprint("bare/", i))))
		}
		bare = append(bare, time.Since(start))
		for i, path := range paths {
			check(syscall.Rename(d.path(fmt.Sprint("bare/", i)), path))
		}
	}
	slices.Sort(bare)
	ours := timed(11, "delete_path", args{"paths": paths})
	row("1,000 files in one delete; 1,000 bare renames", ms(ours), ms(bare[5]), ratio(ours, bare[5]))

	fmt.Println()
	heading("cost", "usual size", "time", "at ten times", "ratio")
	compare := func(cost, tool string, usual int, arguments func(paths []string) args) {
		few, many := timed(5, tool, arguments(files(usual))), timed(5, tool, arguments(files(10*usual)))
		row(cost, fmt.Sprint(usual), ms(few), ms(many), ratio(many, few))
	}
	into := func(paths []string) args { return args{"sources": paths, "destination": "album"} }
	compare("a delete, by paths", "delete_path", 500, func(paths []string) args { return args{"paths": paths} })
	compare("a move, by sources", "move_path", 500, into)
	compare("a copy, by sources", "copy_path", 30, into)
	compare("an edit, by files", "edit_file", 30, func(paths []string) args {
		var edits []args
		for _, path := range paths {
			edits = append(edits, args{"path": path, "old_text": "photo", "new_text": "picture"})
		}
		return args{"edits": edits}
	})
}
