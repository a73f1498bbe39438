package e2e

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/creack/pty"
)

func seededBytes(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

// meteredLink passes a laptop's connections on to the phone, until its allowance of bytes is spent.
type meteredLink struct {
	allowance atomic.Int64
	pause     atomic.Int64 // after each piece, as a time.Duration
}

// behindMeter makes the laptop reach the phone only through a meteredLink.
func (d *daemon) behindMeter(laptop *home) *meteredLink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(d.t, err)
	d.t.Cleanup(func() { listener.Close() })
	phone := "127.0.0.1:" + d.port
	laptop.write(savedPhone, strings.Replace(laptop.read(savedPhone), phone, listener.Addr().String(), 1))
	m := &meteredLink{}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", phone)
			if err == nil {
				go m.pass(near, far)
				go m.pass(far, near)
			}
		}
	}()
	return m
}

func (m *meteredLink) pass(to, from net.Conn) {
	defer to.Close()
	defer from.Close()
	piece := make([]byte, 16<<10)
	for {
		n, err := from.Read(piece)
		if err != nil || m.allowance.Add(-int64(n)) < 0 {
			return
		}
		_, _ = to.Write(piece[:n])
		time.Sleep(time.Duration(m.pause.Load()))
	}
}

func TestAFolderGoesToThePhoneAndBackUnchanged(t *testing.T) {
	d := start(t)
	laptop := d.pairedLaptop()
	names := []string{"a b#?%41&.txt", "~", "-dash", "new\nline", " café ", "$HOME", ".hidden", "deep/er/名", strings.Repeat("n", 255)}
	for i, name := range names {
		laptop.write("trip/"+name, seededBytes(byte(i), i*40_000))
	}
	laptop.sh("mkdir trip/empty; ln -s /etc/passwd trip/link")
	out, errs := laptop.cli(0, "push", "trip", "~")
	contains(t, out, "Copied 9 files", d.path("trip"))
	equal(t, errs, "termux-mcp: warning: link: left out, as it is a link or a special file\n")
	laptop.sh(`rm trip/link; diff -r trip "$1"`, d.path("trip"))

	d.sh("ln -s /etc/passwd trip/link; touch -t 202001020304 trip/.hidden")
	_, errs = laptop.cli(0, "pull", "~/trip", "back")
	contains(t, errs, "link: left out")
	contains(t, laptop.sh("diff -r trip back; ls -l back/.hidden"), "2020")

	d.write("trip/deep/more", "more")
	out, _ = laptop.cli(0, "pull", "trip/.", "back")
	contains(t, out, "Copied 1 file ", "9 already there")
}

func TestAFolderOfManyPagesIsPulledWhole(t *testing.T) {
	slow(t)
	d := start(t)
	for i := range 520 {
		d.write(fmt.Sprint("many/", i), fmt.Sprint(i))
	}
	laptop := d.pairedLaptop()
	laptop.cli(0, "pull", "many", ".")
	laptop.sh(`diff -r many "$1"`, d.path("many"))
}

func TestWhereACopyLands(t *testing.T) {
	d := start(t)
	laptop := d.pairedLaptop()
	for command, sides := range map[string][2]*home{"push": {laptop, d.home}, "pull": {d.home, laptop}} {
		from, to := sides[0], sides[1]
		from.write(command+"/src/f", "content")
		to.write(command+"/there/src/old", "")
		for _, c := range [][3]string{
			{"src/f", "new/name", "new/name"},
			{"src/f", "there", "there/f"},
			{"src/f", "slash/", "slash/f"},
			{"src", "renamed", "renamed/f"},
			{"src", "new", "new/src/f"},
			{"src/.", "there/src/", "there/src/f"},
			{"src", "there/src", "there/src/f"},
		} {
			os.Remove(to.path(command + "/" + c[2]))
			laptop.cli(0, command, command+"/"+c[0], command+"/"+c[1])
			equal(t, to.read(command+"/"+c[2]), "content")
		}
		_, errs := laptop.cli(1, command, "missing", "anywhere")
		contains(t, errs, "no such file")
		laptop.cli(1, command, command+"/src", command+"/there/f")
		equal(t, to.read(command+"/there/f"), "content")
		equal(t, exists(to.path("anywhere")), false)
		laptop.cli(2, command, "only-one")
	}
}

func TestABrokenPullLeavesTheOldFileAndResumes(t *testing.T) {
	const size = 3 << 20
	d := start(t)
	laptop := d.pairedLaptop()
	link := d.behindMeter(laptop)
	pull := func(allowance int64, exit int, from, to string) string {
		t.Helper()
		link.allowance.Store(allowance)
		_, errs := laptop.cli(exit, "pull", from, to)
		return errs
	}
	d.write("films/film", seededBytes(1, size))
	laptop.write("kept/film", "old")
	contains(t, pull(size*2/3, 1, "films/film", "kept"), "same command")
	equal(t, laptop.read("kept/film"), "old")
	pull(size/2, 0, "films/film", "kept") // too little to start again
	equal(t, laptop.read("kept/film") == seededBytes(1, size), true)
	equal(t, laptop.sh("ls -A kept"), "film\n")

	pull(size*2/3, 1, "films", "copy")
	pull(size/2, 0, "films", "copy")
	laptop.sh(`diff -r copy "$1"; test "$(echo copy*)" = copy`, d.path("films"))

	// The start of an older version is not joined to the end of a newer one.
	pull(size*2/3, 1, "films/film", "kept")
	d.write("films/film", seededBytes(2, size))
	pull(size*2, 0, "films/film", "kept")
	equal(t, laptop.read("kept/film") == seededBytes(2, size), true)
}

func TestABrokenPushLeavesTheOldFile(t *testing.T) {
	d := start(t)
	laptop := d.pairedLaptop()
	d.behindMeter(laptop).allowance.Store(1 << 20)
	d.write("films/b", "old")
	laptop.write("films/a", "small")
	laptop.write("films/b", seededBytes(1, 3<<20))
	_, errs := laptop.cli(1, "push", "films", ".")
	contains(t, errs, "broke", "termux-mcp push films/. "+d.path("films"))
	eventually(t, "the phone has cleaned up", func() bool { return d.sh("ls -A films") == "a\nb\n" })
	equal(t, d.read("films/b"), "old")
}

func TestATerminalShowsAProgressBar(t *testing.T) {
	d := start(t)
	laptop := d.pairedLaptop()
	link := d.behindMeter(laptop)
	link.allowance.Store(1 << 30)
	link.pause.Store(int64(15 * time.Millisecond))
	d.write("film", seededBytes(1, 1<<20))
	terminal, err := pty.StartWithSize(laptop.mcp("pull", "film", "."), &pty.Winsize{Cols: 60, Rows: 24})
	must(t, err)
	defer terminal.Close()
	shown, _ := io.ReadAll(terminal) // it ends with an error when the program does
	contains(t, string(shown), "\r[#", "% of 1 MiB", "B/s", " \rCopied 1 file (1 MiB)")
	for line := range bytes.SplitSeq(shown, []byte("\r")) {
		equal(t, len(line) < 60, true)
	}
}
