package e2e

import (
	"bytes"
	"fmt"
	"math"
	"net"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"termux-mcp/internal/test/testenv"
)

// relay passes a laptop's connections on to the phone, until its allowance of bytes is spent.
type relay struct {
	allowance, passed atomic.Int64
	spent             func() // called once that has happened; by default the link just goes silent

	mu        sync.Mutex
	near, far []net.Conn
}

// behindRelay makes the laptop reach the phone only through a relay.
func (d *daemon) behindRelay(laptop *home) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(d.t, err)
	phone := "127.0.0.1:" + d.port
	laptop.write(savedPhone, strings.Replace(laptop.read(savedPhone), phone, listener.Addr().String(), 1))
	r := &relay{spent: func() {}}
	r.start(d.t, listener, func() (net.Conn, error) { return net.Dial("tcp", phone) })
	return r
}

func (r *relay) start(t *testing.T, listener net.Listener, dial func() (net.Conn, error)) {
	r.holdAfter(math.MaxInt64)
	t.Cleanup(func() {
		listener.Close()
		r.cut()
	})
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := dial()
			if err != nil {
				near.Close()
				continue
			}
			r.mu.Lock()
			r.near, r.far = append(r.near, near), append(r.far, far)
			r.mu.Unlock()
			go r.pass(near, far)
			go r.pass(far, near)
		}
	}()
}

func (r *relay) pass(to, from net.Conn) {
	piece := make([]byte, 16<<10)
	for {
		n, err := from.Read(piece)
		if err != nil {
			if !strings.Contains(err.Error(), net.ErrClosed.Error()) { // One that the relay closed is not passed on.
				to.Close()
			}
			return
		}
		if left := r.allowance.Add(-int64(n)); left < 0 {
			if left+int64(n) >= 0 {
				r.spent()
			}
			return
		}
		r.passed.Add(int64(n))
		_, _ = to.Write(piece[:n])
	}
}

func (r *relay) holdAfter(bytes int64) {
	r.passed.Store(0)
	r.allowance.Store(bytes)
}

// cut closes the connections so far, and lets all pass on new ones.
func (r *relay) cut() { r.cutAndAllow(true, math.MaxInt64) }

// cutAndAllow leaves the phone unaware unless told otherwise, as when the laptop has changed networks.
func (r *relay) cutAndAllow(tellPhone bool, bytes int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.near {
		r.near[i].Close()
		if tellPhone {
			r.far[i].Close()
		}
	}
	r.allowance.Store(bytes)
}

// interrupt runs a command until the relay has passed that many bytes, presses Ctrl-C, and returns the error.
func (r *relay) interrupt(laptop *home, after int64, line ...string) string {
	laptop.t.Helper()
	r.holdAfter(after)
	var errs bytes.Buffer
	cmd := laptop.mcp(line...)
	cmd.Stderr = &errs
	must(laptop.t, cmd.Start())
	eventually(laptop.t, "the link is held", func() bool { return r.allowance.Load() < 0 })
	must(laptop.t, cmd.Process.Signal(os.Interrupt))
	if cmd.Wait() == nil {
		laptop.t.Fatal("it finished")
	}
	r.cut()
	r.passed.Store(0)
	return errs.String()
}

const film = 8 << 20

func TestAnInterruptedCopyGoesOnByTheSameLineOrTheOneThatItPrints(t *testing.T) {
	bothWays(t, func(t *testing.T, command string, d *daemon, laptop, from, to *home) {
		link := d.behindRelay(laptop)
		from.write("my films/a", "small")
		from.write("my films/b", seededBytes(1, film))
		from.write("my films/c.tmp", "")
		for _, copied := range []string{"same", "printed"} {
			line := []string{command, "my films", copied, "--exclude", "*.tmp"}
			errs := link.interrupt(laptop, film*3/4, line...)
			equal(t, exists(to.path(copied+"/b")), false)
			if copied == "same" {
				laptop.cli(0, line...)
			} else {
				_, printed, _ := strings.Cut(errs, "To finish, run:\ntermux-mcp ")
				laptop.sh(`"$@" `+printed, laptop.program...)
			}
			equal(t, to.sh(`ls -A "$1"`, copied), "a\nb\n")
			equal(t, to.read(copied+"/b") == from.read("my films/b"), true)
			if sent := link.passed.Load(); sent >= film {
				t.Errorf("%d bytes were sent again", sent)
			}
		}

		link.holdAfter(math.MaxInt64)
		laptop.cli(0, command, "my films/b", "same")
		equal(t, link.passed.Load() < 20_000, true)

		// The start of an older version is not joined to the end of a newer one.
		from.write("my films/b", seededBytes(2, film))
		link.interrupt(laptop, film/2, command, "my films/b", "same")
		equal(t, to.read("same/b") == seededBytes(1, film), true)
		from.write("my films/b", seededBytes(3, film))
		laptop.cli(0, command, "my films/b", "same")
		equal(t, to.read("same/b") == seededBytes(3, film), true)
		equal(t, to.sh("ls -A same"), "a\nb\n")
	})
}

func TestADaemonThatStopsLeavesNothingOfAHalfSentFile(t *testing.T) {
	d := start(t)
	laptop := d.pairedLaptop()
	d.write("films/b", "old")
	laptop.write("films/a", "small")
	laptop.write("films/b", seededBytes(1, film))
	d.behindRelay(laptop).interrupt(laptop, film/2, "push", "films", ".")
	eventually(t, "what arrived whole is in place", func() bool { return exists(d.path("films/a")) })
	d.stop(os.Interrupt)
	equal(t, d.sh("ls -A films; cat films/b"), "a\nb\nold")
	contains(t, d.auditLog(), `"outcome":"connection lost"`)
}

func TestAPushGoesOnAsOneChangeWhenTheDaemonIsKilled(t *testing.T) {
	d := start(t)
	laptop := d.pairedLaptop()
	link := d.behindRelay(laptop)
	// Of two names that differ only in case, the second is sent once the first is in place.
	laptop.write("films/A", "small")
	laptop.write("films/a", seededBytes(1, film))
	link.holdAfter(film / 2)
	var out bytes.Buffer
	push := laptop.mcp("push", "films", ".")
	push.Stdout = &out
	must(t, push.Start())
	eventually(t, "the link is held", func() bool { return link.allowance.Load() < 0 })
	must(t, push.Process.Signal(syscall.SIGSTOP)) // However slow the start is, it then spends no try.
	d = d.killAndRestart()
	link.cut()
	must(t, push.Process.Signal(syscall.SIGCONT))
	must(t, push.Wait())
	eventually(t, "only the two files are there", func() bool { return d.sh("ls -A films | wc -l") == "2\n" })
	d.undoPush(out.String())
	equal(t, exists(d.path("films")), false)
}

func TestLockingOrRevokingStopsAPushUnderWay(t *testing.T) {
	d := start(t)
	laptop := d.pairedLaptop()
	link := d.behindRelay(laptop)
	laptop.write("films/b", seededBytes(1, film))
	for want, stop := range [][]string{{"lock"}, {"token", "revoke", "laptop"}} {
		link.spent = func() {
			equal(t, d.mcp(stop...).Run(), nil)
			link.cut()
		}
		link.holdAfter(film / 2)
		_, errs := laptop.cli(1, "push", "films", ".")
		contains(t, errs, []string{"locked", "refused the token"}[want])
		eventually(t, "the phone has cleared up", func() bool { return d.sh("ls -A films 2>/dev/null || true") == "" })
		d.cli(0, "unlock")
	}
}

func TestAFullDiskEndsACopyAndSaysSo(t *testing.T) {
	bothWays(t, func(t *testing.T, command string, _ *daemon, laptop, from, to *home) {
		if out, err := to.command("sh", "-c", "mkdir small && mount -t tmpfs -o size=1m none small").CombinedOutput(); err != nil {
			testenv.Missing(t, "cannot mount: "+string(out))
		}
		t.Cleanup(func() { to.sh("umount -l small") })
		from.write("src/big", seededBytes(1, 2<<20))
		to.write("small/src/big", "old")
		_, errs := laptop.cli(1, command, "src", "small")
		contains(t, errs, "src/big: ", "no space left", "To finish")
		equal(t, to.sh("ls -A small/src; cat small/src/big"), "big\nold")
	})
}

// undoPush undoes the push that printed out.
func (d *daemon) undoPush(out string) {
	d.t.Helper()
	id := regexp.MustCompile(`termux-mcp undo (\S+)`).FindStringSubmatch(out)
	if id == nil {
		d.t.Fatal("no change is named in " + out)
	}
	contains(d.t, d.auditLog(), fmt.Sprintf(`"change_id":%q`, id[1]))
	d.cli(0, "undo", id[1])
}
