package main

import (
	"fmt"
	"os"
	"slices"
	"time"
)

// control times the owner's commands, from their start to their exit.
func (b *bench) control() {
	heading("the owner runs", "with this running", "median of 3")
	for _, c := range []struct{ action, what, command string }{
		{"lock", "a build", "sleep 300"},
		{"lock", "a build that ignores SIGTERM", "trap '' TERM; sleep 300"},
		{"restart", "a build", "sleep 300"},
	} {
		var times []time.Duration
		for range 3 {
			s := b.daemon()
			s.call("run_command", args{"command": c.command, "wait": 0.1})
			began := time.Now()
			shell(`env -i HOME="$1" PATH="$2" "$3" "$4"`, s.home, os.Getenv("PATH"), b.binary, c.action)
			times = append(times, time.Since(began))
			s.stop()
		}
		slices.Sort(times)
		row(fmt.Sprintf("`%s`", c.action), c.what, ms(times[1]))
	}
}
