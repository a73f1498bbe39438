package keeper

import (
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"termux-mcp/internal/base/proc"
)

const (
	socketFile = "keeper.sock"
	// maxSocketPath is the longest path that a socket's address takes.
	maxSocketPath = 103
	lockWait      = 15 * time.Second
)

// atSocket calls use with an address of the keeper's socket, however long the folder's path is.
func (h Folder) atSocket(use func(*net.UnixAddr) error) error {
	path := h.join(socketFile)
	if len(path) > maxSocketPath {
		dir, err := os.Open(string(h))
		if err != nil {
			return err
		}
		defer dir.Close()
		path = fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketFile)
	}
	return use(&net.UnixAddr{Name: path, Net: "unix"})
}

func (h Folder) dial() (*conn, error) {
	c := &conn{}
	err := h.atSocket(func(addr *net.UnixAddr) (err error) {
		c.UnixConn, err = net.DialUnix("unix", nil, addr)
		return err
	})
	if err != nil {
		return nil, err
	}
	if !sameUser(c.UnixConn) {
		c.Close()
		return nil, errors.New("its socket is another user's")
	}
	return c, nil
}

// listen makes the socket, in place of any that a dead keeper has left.
func (h Folder) listen() (socket *os.File, err error) {
	os.Remove(h.join(socketFile))
	err = h.atSocket(func(addr *net.UnixAddr) error {
		listener, err := net.ListenUnix("unix", addr)
		if err != nil {
			return err
		}
		defer listener.Close()
		listener.SetUnlinkOnClose(false)
		socket, err = listener.File()
		return err
	})
	return socket, err
}

// dialOrLaunch connects to the keeper, and starts one if none listens. The socket is made here and
// becomes the keeper's stdin, so nobody has to wait for it to appear.
func (h Folder) dialOrLaunch(spawner proc.Spawner, program []string) (*conn, error) {
	defer h.lock("keeper.lock")()
	if c, err := h.dial(); err == nil {
		return c, nil
	}
	socket, err := h.listen()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	c, err := h.dial()
	if err != nil {
		return nil, err
	}
	keeper, err := spawner.Start(proc.Spec{
		Argv: program, Dir: "/", Env: []string{markVariable + "=" + keeperMark + h.markSuffix()}, Files: [3]*os.File{socket},
	})
	if err != nil {
		c.Close()
		return nil, err
	}
	go keeper.Wait()
	return c, nil
}

// lock lets one process at a time go on. It gives up on one that is frozen, or on a full disk.
func (h Folder) lock(name string) (unlock func()) {
	f, err := os.OpenFile(h.join(name), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return func() {}
	}
	until(lockWait, func() bool {
		return !errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	})
	return func() { f.Close() }
}

// ask makes one request of the keeper, if there is one and it answers in time.
func (h Folder) ask(m message) (reply message, answered bool) {
	c, err := h.dial()
	if err != nil {
		return reply, false
	}
	defer c.Close()
	_ = c.SetDeadline(time.Now().Add(time.Second)) // fails only once closed
	m.Seq = 1
	c.send(m)
	reply, err = c.receive()
	return reply, err == nil
}
