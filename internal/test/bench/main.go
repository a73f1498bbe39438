// Command bench measures termux-mcp beside the bare operations and the peers, and prints
// Markdown tables. scripts/bench.sh builds and runs it. It needs Linux.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// bench is one run.
type bench struct {
	binary string // termux-mcp
	peers  string // the node_modules that holds them
	dir    string // scratch
	soak   time.Duration
}

func main() {
	b := &bench{}
	flag.StringVar(&b.binary, "binary", "", "the termux-mcp to measure")
	flag.StringVar(&b.peers, "peers", "", "the node_modules folder of the peers")
	flag.DurationVar(&b.soak, "soak", 5*time.Minute, "the length of the soak")
	reference := flag.Bool("serve", false, "be a server to compare with")
	flag.Parse()
	if *reference {
		serveReference()
	}
	b.dir = must(os.MkdirTemp("", "bench"))
	defer os.RemoveAll(b.dir)
	parts := map[string]func(){
		"speed": b.speed, "memory": b.memory, "load": b.load, "scale": b.scale, "peers": b.comparePeers, "soak": b.runSoak,
		"documents": b.documents, "edits": b.edits, "scope": b.scope, "search": b.searching, "transfers": b.transfers,
		"bridge": b.bridge, "commands": b.commands, "recording": b.recording, "changes": b.changes, "history": b.history, "control": b.control, "page": b.page,
	}
	all := slices.Sorted(maps.Keys(parts))
	names := flag.Args()
	if len(names) == 0 {
		names = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return name == "soak" })
	}
	for _, name := range names {
		if parts[name] == nil {
			log.Panicf("no part %q; there are %s", name, strings.Join(all, ", "))
		}
		fmt.Printf("\n## %s\n\n", name)
		parts[name]()
	}
}

// check panics, since a run that went wrong has no figures, and the clean-up must still run.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expect(text, part string) {
	if !strings.Contains(text, part) {
		panic(fmt.Sprintf("%q is missing from %.500q", part, text))
	}
}

// medians runs the tasks in turn, so that all meet the same noise, after one round to warm up.
func medians(rounds int, tasks ...func()) []time.Duration {
	times := make([][]time.Duration, len(tasks))
	for range rounds + 1 {
		for i, task := range tasks {
			began := time.Now()
			task()
			times[i] = append(times[i], time.Since(began))
		}
	}
	middle := make([]time.Duration, len(tasks))
	for i := range tasks {
		middle[i] = median(times[i][1:])
	}
	return middle
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func heading(cells ...string) {
	row(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func ms(d time.Duration) string {
	if d >= 100*time.Millisecond {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
}

func ratio(a, b time.Duration) string { return fmt.Sprintf("%.2f", a.Seconds()/b.Seconds()) }

// lines makes a file of numbered lines of 50 bytes, once.
func (b *bench) lines(count int) string {
	path := filepath.Join(b.dir, fmt.Sprint(count, ".log"))
	if _, err := os.Stat(path); err != nil {
		shell(`seq -f 'line %09.0f of the log, padded to fifty bytes.' "$1" > "$2"; sync "$2"`, fmt.Sprint(count), path)
	}
	return path
}

// toggler returns the old and new text of an edit that can be repeated for ever.
func toggler(line int) func() (string, string) {
	a, b := fmt.Sprintf("line %09d of", line), fmt.Sprintf("LINE %09d OF", line)
	return func() (string, string) {
		a, b = b, a
		return b, a
	}
}
