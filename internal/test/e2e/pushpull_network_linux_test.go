package e2e

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
)

// inNetworkOf runs open in the daemon's network namespace, where the sockets that it makes then stay.
func inNetworkOf[T any](d *daemon, open func() (T, error)) (socket T, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // For good: the thread ends with the goroutine.
		var network *os.File
		if network, err = os.Open(fmt.Sprintf("/proc/%d/ns/net", d.cmd.Process.Pid)); err != nil {
			return
		}
		defer network.Close()
		if err = unix.Setns(int(network.Fd()), unix.CLONE_NEWNET); err == nil {
			socket, err = open()
		}
	}()
	<-done
	return socket, err
}

func TestAFolderGoesThereAndBackWithItsDatesThroughSeededCuts(t *testing.T) {
	t.Parallel()
	d, laptop, _, _ := pairedHosts(t, "true")
	random := rand.New(rand.NewPCG(1, 2))
	contents := map[string]string{}
	for i := range 1100 {
		name, size := fmt.Sprintf("trip/day%d/%d.jpg", i%7, i), random.IntN(8000)
		if i%300 == 0 {
			size = 3<<20 + i
		}
		contents[name] = seededBytes(byte(i), size)
		laptop.write(name, contents[name])
		if i%10 == 0 {
			d.write(name, "old")
		}
	}
	laptop.sh("mkdir -p trip/empty/nest; find trip -exec touch -d '2017-06-01 12:00:00.5' {} +")
	const files = `find trip -type f -exec ls -l --full-time {} + | sort; find trip -type d | sort`
	before := d.sh(files)

	var cuts atomic.Int32
	var watched atomic.Pointer[string]
	link := &relay{}
	link.spent = func() {
		for name, content := range contents {
			if got, err := os.ReadFile(*watched.Load() + "/" + name); err == nil && string(got) != "old" && string(got) != content {
				t.Errorf("at cut %d, %s is neither old nor new", cuts.Load(), name)
			}
		}
		cuts.Add(1)
		link.cutAndAllow(random.IntN(2) == 0, 1000+random.Int64N(2<<20))
	}
	listener, err := inNetworkOf(d, func() (net.Listener, error) { return net.Listen("tcp", "192.0.2.1:9000") })
	must(t, err)
	link.start(t, listener, func() (net.Conn, error) {
		return inNetworkOf(d, func() (net.Conn, error) { return net.Dial("tcp", "127.0.0.1:8088") })
	})
	laptop.write(savedPhone, strings.ReplaceAll(laptop.read(savedPhone), ":8088", ":9000"))

	watched.Store(&d.dir)
	link.holdAfter(30_000)
	pushed, _ := laptop.cli(0, "push", "trip", "~")
	contains(t, pushed, "Copied 1100 files")
	equal(t, d.tree("trip"), laptop.tree("trip"))
	equal(t, strings.Count(d.auditLog(), `"tool":"push"`), 2) // one call: that it started, and how it ended
	lacks(t, d.auditLog(), `"upload"`, `"list_dir"`, `"download"`)
	there := cuts.Swap(0)

	watched.Store(new(laptop.path("back")))
	pulled, _ := laptop.cli(0, "pull", "trip", "back/")
	contains(t, pulled, "Copied 1100 files")
	equal(t, laptop.tree("back/trip"), laptop.tree("trip"))
	if back := cuts.Load(); there < 10 || back < 10 {
		t.Errorf("there were only %d and %d cuts", there, back)
	}

	d.undoPush(pushed)
	equal(t, d.sh(files), before)
}
