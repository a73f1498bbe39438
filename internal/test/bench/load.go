package main

import (
	"fmt"
	"image"
	"image/png"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// A load is heavy work that ordinary calls can ask for. prepare makes its files, and returns the work.
// The work returns what the daemon said, of which the table shows the start.
type load struct {
	name    string
	prepare func(d *server) func() string
}

func (b *bench) loads() []load {
	write := func(d *server, name, content string) { check(os.WriteFile(d.path(name), []byte(content), 0o600)) }
	one := func(tool string, a args) func(*server) func() string {
		return func(d *server) func() string { return func() string { return d.attempt(tool, a) } }
	}
	missed := func(name string, count int, line string, size int) func(*server) func() string {
		return func(d *server) func() string {
			for i := range count {
				write(d, fmt.Sprint(name, i), strings.Repeat(line, size/len(line)))
			}
			edits := []args{{"old_text": "no such\nlines ", "new_text": "x"}}
			return atOnce(count, func(i int) string { return d.attempt("edit_file", args{"path": fmt.Sprint(name, i), "edits": edits}) })
		}
	}
	return []load{
		{"16 writes of 15 MB at once", func(d *server) func() string {
			message := callMessage("write_file", args{"path": "written", "content": strings.Repeat("fifteen bytes.\n", 1_000_000)})
			return atOnce(16, func(int) string { return d.send(message).text() })
		}},
		{"15 MB of `{}` as an argument", one("edit_file", args{"path": "f", "edits": make([]struct{}, 5_000_000)})},
		{"a missed edit in 30 MiB of short CRLF lines", missed("crlf", 1, "ab\r\n", 30<<20)},
		{"eight missed edits of 28 MiB at once", missed("missed", 8, "an ordinary line of some source file\n", 28<<20)},
		{"`replace_all` with a million matches in 2 MB", func(d *server) func() string {
			write(d, "all", strings.Repeat("a\n", 1_000_000))
			return one("edit_file", args{"path": "all", "edits": []args{{"old_text": "a", "new_text": "b", "replace_all": true}}})(d)
		}},
		{"a 9 KB `until`", one("run_command", args{"command": "seq 100000", "until": strings.Repeat("(a?){999}", 1000)})},
		{"a search with `context` 20", func(d *server) func() string {
			write(d, "context", strings.Repeat("match\n"+strings.Repeat(strings.Repeat("x", 400)+"\n", 40), 5000))
			return one("search_files", args{"path": "context", "text": "match", "context": 20, "max_results": 5000})(d)
		}},
		{"a 500 KB command", one("run_command", args{"command": strings.Repeat(": a;", 125_000)})},
		{"eight unread 1 MiB pages of NULs", unreadPages},
		{"250 strangers with 28 KB of short headers", strangers},
		{"5,000 `initialize` calls", func(d *server) func() string {
			return func() string {
				for range 5000 {
					d.request("initialize", args{"protocolVersion": "2025-11-25", "capabilities": args{}, "clientInfo": args{"name": "bench"}})
				}
				return ""
			}
		}},
		{"a glob with four large brace groups", one("search_files", args{"name": strings.Repeat("{"+strings.Repeat("*a,", 200)+"b}", 4)})},
		{"a slow `until` with `wait=1`", one("run_command", args{
			"command": "yes abcdefgh | head -c 50000000; sleep 9", "until": `(\w|\s){900}z`, "wait": 1,
		})},
		{"2,000 switches of the alternate screen", one("run_command", args{
			"command": `for i in $(seq 2000); do printf '\033[?1049hx\033[?1049l'; done; echo end`, "pty": true, "until": "end",
		})},
		{"four 50-megapixel JPEGs and four 24-megapixel PNGs", func(d *server) func() string {
			paths := []string{b.photo(), b.drawing()}
			return atOnce(8, func(i int) string { return d.attempt("read_file", args{"path": paths[i%2]}) })
		}},
	}
}

func atOnce(count int, do func(i int) string) func() string {
	return func() string {
		said := make([]string, count)
		var all sync.WaitGroup
		for i := range count {
			all.Go(func() { said[i] = do(i) })
		}
		all.Wait()
		if i := slices.IndexFunc(said, func(text string) bool { return strings.Contains(text, "other large calls") }); i >= 0 {
			return said[i]
		}
		return said[0]
	}
}

// hold opens connections, sends text on each, and leaves them unread for two seconds.
func hold(d *server, count int, text string) {
	for range count {
		c := must(net.Dial("tcp", strings.TrimSuffix(strings.TrimPrefix(d.url, "http://"), "/mcp")))
		defer c.Close()
		_, _ = io.WriteString(c, text) // it may be refused before its end
	}
	time.Sleep(2 * time.Second)
}

func unreadPages(d *server) func() string {
	id := field(d.run("head -c 2000000 /dev/zero"), "session_id")
	message := callMessage("read_output", args{"session_id": id, "length": 1 << 20})
	return func() string {
		hold(d, 8, fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: x\r\nX-API-Key: %s\r\nContent-Length: %d\r\n\r\n%s", token, len(message), message))
		return ""
	}
}

func strangers(d *server) func() string {
	var head strings.Builder
	for i := 0; head.Len() < 28_000; i++ {
		fmt.Fprintf(&head, "%x:\r\n", i)
	}
	return func() string {
		hold(d, 250, "POST /mcp HTTP/1.1\r\n"+head.String())
		return ""
	}
}

func (b *bench) drawing() string {
	path := filepath.Join(b.dir, "drawing.png")
	if _, err := os.Stat(path); err != nil {
		f := must(os.Create(path))
		defer f.Close()
		check(png.Encode(f, image.NewNRGBA(image.Rect(0, 0, 6000, 4000))))
	}
	return path
}

func (b *bench) load() {
	heading("work, on a fresh daemon", "peak", "time", "CPU in the second after", "refusal")
	for _, l := range b.loads() {
		d := b.daemon()
		work := l.prepare(d)
		began := time.Now()
		said := work()
		took, busy := time.Since(began), d.cpu()
		time.Sleep(time.Second)
		refusal := ""
		if strings.HasPrefix(said, "Error") {
			refusal, _, _ = strings.Cut(strings.ReplaceAll(strings.TrimPrefix(said, "Error: "), d.home+"/", ""), "\n")
		}
		row(l.name, d.mib("VmHWM"), ms(took), ms(d.cpu()-busy), fmt.Sprintf("%.90s", refusal))
		d.stop()
		check(os.RemoveAll(d.home))
	}
	b.mixedLoad()
}

// mixedLoad runs all the loads at once, and times a small command meanwhile.
func (b *bench) mixedLoad() {
	d := b.daemon()
	defer d.stop()
	var works []func() string
	for _, l := range b.loads() {
		works = append(works, l.prepare(d))
	}
	done := make(chan string, 1)
	go func() { done <- atOnce(len(works), func(i int) string { return works[i]() })() }()
	var times []time.Duration
	for len(done) == 0 {
		began := time.Now()
		d.run("true")
		times = append(times, time.Since(began))
		time.Sleep(20 * time.Millisecond)
	}
	slices.Sort(times)
	fmt.Printf("\nAll of them at once: a peak of %s, while %d calls of `run_command true` took %s at the median, %s at the 99th "+
		"percentile and %s at most.\n", d.mib("VmHWM"), len(times), ms(times[len(times)/2]), ms(times[len(times)*99/100]), ms(slices.Max(times)))
	if strings.Contains(<-done, "other large calls") {
		fmt.Println("Some large calls were refused as busy.")
	}
	time.Sleep(time.Minute)
	fmt.Printf("A minute later the daemon has %s.\n", d.mib("VmRSS"))
}
