package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/history"
)

// history measures going back, what durability costs, and a long history.
func (b *bench) history() {
	heading("work", "termux-mcp", "beside", "ratio")
	b.goingBack()
	b.durableEdit()
	b.longHistory()
	fmt.Println()
	heading("work", "peak memory")
	b.manyFiles()
}

func makeFiles(dir string, count int) (paths []string) {
	check(os.MkdirAll(dir, 0o755))
	for i := range count {
		paths = append(paths, fmt.Sprintf("%s/IMG_%05d.jpg", dir, i))
		check(os.WriteFile(paths[i], []byte("a photo\n"), 0o644))
	}
	return paths
}

// goingBack undoes 1,000 changes of three files each: a third are deletes, a third moves and a third edits.
func (b *bench) goingBack() {
	var ours, bare []time.Duration
	for range 3 {
		d := b.daemon()
		paths, first := makeFiles(d.path("photos"), 3000), ""
		for i, group := range slices.Collect(slices.Chunk(paths, 3)) {
			switch i % 3 {
			case 0:
				if id := field(d.call("delete_path", args{"paths": group}), "change_id"); i == 0 {
					first = id
				}
			case 1:
				d.call("move_path", args{"sources": group, "destination": "album"})
			case 2:
				var edits []args
				for _, path := range group {
					edits = append(edits, args{"path": path, "old_text": "photo", "new_text": "picture"})
				}
				d.call("edit_file", args{"edits": edits})
			}
		}
		began := time.Now()
		expect(d.call("undo", args{"since": first}), "change_count=1000")
		ours = append(ours, time.Since(began))
		d.stop()

		away := makeFiles(d.path("away"), 3000)
		shell(`sync -f "$1"`, d.home)
		began = time.Now()
		for i, path := range paths {
			if i/3%3 == 2 {
				check(os.WriteFile(path, []byte("a photo\n"), 0o644))
			} else {
				check(syscall.Rename(away[i], path+".back"))
			}
		}
		check(atomicfile.SyncAll(d.path("away"), d.path("photos")))
		bare = append(bare, time.Since(began))
	}
	row("going back over 1,000 changes to 3,000 files; the bare renames and writes", ms(median(ours)), ms(median(bare)), ratio(median(ours), median(bare)))
}

func (b *bench) durableEdit() {
	d, echo := b.daemon(), b.reference()
	defer d.stop()
	defer echo.stop()
	source, next := must(os.ReadFile(b.lines(2000))), toggler(1000)
	check(os.WriteFile(d.path("source"), source, 0o644))
	t := medians(300, func() {
		old, replacement := next()
		expect(d.edit("source", old, replacement), "change_id=")
	}, func() {
		check(atomicfile.WriteFile(d.path("bare"), source, 0o644))
		echo.run("true")
	})
	row("an edit; a write that syncs file and folder, and a round trip", ms(t[0]), ms(t[1]), ratio(t[0], t[1]))
}

// record deletes files as one change, without the flushes that would make thousands of them slow to set up.
func record(store *history.Store, paths []string) string {
	j := must(store.Begin(history.Change{Op: "delete", Path: history.Path(paths[0]), Steps: len(paths), Retention: history.Deleted}))
	for _, path := range paths {
		slot := must(j.Slot(path))
		check(j.Add(&history.Step{Do: history.Remove, Path: history.Path(path), Kept: history.Path(slot), Bytes: 8}))
		check(syscall.Rename(path, slot))
	}
	check(j.Close())
	return j.ID
}

func (s *server) store() *history.Store {
	return history.Open(history.Options{Dir: filepath.Join(s.home, ".local/state/termux-mcp/undo"), Bytes: 1 << 20})
}

func (b *bench) longHistory() {
	var listings, commands, statuses []func()
	for _, count := range []int{10_000, 100} {
		d := b.daemon()
		defer d.stop()
		store := d.store()
		for _, path := range makeFiles(d.path("photos"), count) {
			record(store, []string{path})
		}
		cli := func(name, want string) func() {
			return func() {
				cmd := exec.Command(b.binary, name)
				cmd.Env = d.cmd.Env
				expect(string(must(cmd.Output())), want)
			}
		}
		listings = append(listings, func() { expect(d.call("undo", args{}), "count=50") })
		commands, statuses = append(commands, cli("undo", "delete")), append(statuses, cli("status", "rash"))
	}
	for i, tasks := range [][]func(){listings, commands, statuses} {
		t := medians(31, tasks...)
		work := []string{"the tool's list", "`termux-mcp undo`", "`termux-mcp status`"}[i]
		row(work+" at 10,000 changes; at 100", ms(t[0]), ms(t[1]), ratio(t[0], t[1]))
	}
}

func (b *bench) manyFiles() {
	d := b.daemon()
	defer d.stop()
	id := record(d.store(), makeFiles(d.path("photos"), 30_000))
	undone := d.call("undo", args{"since": id})
	expect(undone, "restored=30000")
	d.call("undo", args{"change_id": field(undone, "change_id")})
	row("going back over 30,000 files, and redoing that", d.mib("VmHWM"))
}
