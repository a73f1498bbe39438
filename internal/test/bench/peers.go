package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// peer is a server, and its way to do each piece of work. Nil means that it has none.
type peer struct {
	name string
	open func(home string) *server
	pids func(*server) []string // if its memory is not that of the one process
	run  func(s *server, command string) string
	edit func(s *server, path, old, replacement string) string
	tail func(s *server, path string) string // line 3,000,000
}

func (b *bench) contestants() []peer {
	return []peer{{
		name: "termux-mcp", open: overStdio(b.binary, "stdio"), run: (*server).run, edit: (*server).edit,
		tail: func(s *server, path string) string {
			return s.call("read_file", args{"path": path, "offset": 3_000_000, "limit": 1})
		},
	}, {
		name: "Desktop Commander", open: overStdio("node", b.peers+"/@wonderwhy-er/desktop-commander/dist/index.js"),
		run: func(s *server, command string) string {
			return s.call("start_process", args{"command": command, "timeout_ms": 120_000, "shell": "/bin/sh"})
		},
		edit: func(s *server, path, old, replacement string) string {
			return s.call("edit_block", args{"file_path": path, "old_string": old, "new_string": replacement})
		},
		tail: func(s *server, path string) string {
			return s.call("read_file", args{"path": path, "offset": 2_999_999, "length": 1})
		},
	}, {
		name: "server-filesystem", open: overStdio("node", b.peers+"/@modelcontextprotocol/server-filesystem/dist/index.js", b.dir),
		edit: func(s *server, path, old, replacement string) string {
			return s.call("edit_file", args{"path": path, "edits": []args{{"oldText": old, "newText": replacement}}})
		},
	}, openSSH()}
}

func overStdio(argv ...string) func(string) *server {
	return func(home string) *server { return greet(home, argv) }
}

// greet starts a server in a network namespace of its own, with telemetry off, and shakes hands.
func greet(home string, argv []string) *server {
	settings := filepath.Join(home, ".claude-server-commander")
	if os.Mkdir(settings, 0o700) == nil {
		check(os.WriteFile(settings+"/config.json", []byte(`{"telemetryEnabled":false,"allowedDirectories":[]}`), 0o600))
	}
	s := launch(home, []string{"DESKTOP_COMMANDER_DISABLE_TELEMETRY=1"}, append([]string{"unshare", "--map-root-user", "--net"}, argv...)...)
	s.request("initialize", args{"protocolVersion": "2025-06-18", "capabilities": args{}, "clientInfo": args{"name": "bench", "version": "1"}})
	must(fmt.Fprintln(s.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	return s
}

func (b *bench) comparePeers() {
	peers, big := b.contestants(), b.lines(logLines)
	names, servers := []string{""}, []*server{}
	for _, p := range peers {
		s := p.open(b.newHome())
		defer s.stop()
		names, servers = append(names, p.name), append(servers, s)
	}
	heading(names...)
	// timed takes from each peer a task, or nil if it cannot do the work.
	timed := func(work string, rounds int, prepare func(peer, *server) func()) {
		cells := []string{work}
		var tasks []func()
		var columns []int
		for i, p := range peers {
			if task := prepare(p, servers[i]); task != nil {
				tasks, columns = append(tasks, task), append(columns, 1+i)
			}
			cells = append(cells, "no such tool")
		}
		times := medians(rounds, tasks...)
		for i, t := range times {
			cells[columns[i]] = ms(t)
			if i > 0 {
				cells[columns[i]] += fmt.Sprintf(" (%.1fx)", t.Seconds()/times[0].Seconds())
			}
		}
		row(cells...)
	}
	memory := func(title, figure string) {
		cells := []string{title}
		for i, s := range servers {
			pids := []string{fmt.Sprint(s.cmd.Process.Pid)}
			if peers[i].pids != nil {
				pids = peers[i].pids(s)
			}
			cells = append(cells, sumMiB(figure, pids...))
		}
		row(cells...)
	}

	time.Sleep(settle)
	memory("idle memory", "VmRSS")
	var started []*server
	timed("start to first reply", 9, func(p peer, _ *server) func() {
		home := b.newHome()
		return func() { started = append(started, p.open(home)) }
	})
	for _, s := range started {
		s.stop()
	}
	timed("`true`", 100, func(p peer, s *server) func() {
		if p.run == nil {
			return nil
		}
		return func() { p.run(s, "true") }
	})
	timed("one edit in 2,000 lines", 100, func(p peer, s *server) func() {
		shell(`cp "$1" "$2"`, b.lines(2000), s.path("f"))
		next := toggler(1000)
		return func() {
			old, replacement := next()
			p.edit(s, s.path("f"), old, replacement)
		}
	})
	timed("line 3,000,000 of 200 MB", 3, func(p peer, s *server) func() {
		if p.tail == nil {
			return nil
		}
		return func() { expect(p.tail(s, big), "line 00") }
	})
	timed("200 MB of output", 1, func(p peer, s *server) func() {
		if p.run == nil {
			return nil
		}
		return func() { p.run(s, "cat "+big) }
	})
	memory("peak memory through all that", "VmHWM")
}
