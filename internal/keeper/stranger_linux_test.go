package keeper

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/test/testenv"
)

// dialAs connects from a thread that has become another user, and that ends with its goroutine.
func dialAs(uid int, path string) (c *conn, err error) {
	c = &conn{}
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if _, _, errno := syscall.RawSyscall(syscall.SYS_SETUID, uintptr(uid), 0, 0); errno != 0 {
			err = errno
			return
		}
		c.UnixConn, err = net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	}()
	<-done
	return c, err
}

func TestTheKeeperAnswersNoOtherUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as another user")
	}
	folder := Folder(t.TempDir())
	socket, err := folder.listen()
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	k := newKeeper(Options{}, folder, false)
	defer k.locked(k.endIfIdle) // An ending keeper uses its socket, so it ends before that is closed.
	listener, err := k.listenOn(socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go k.accept(listener)
	path := folder.join(socketFile)
	if err := errors.Join(os.Chmod(path, 0o777), os.Chmod(string(folder), 0o755), os.Chmod(filepath.Dir(string(folder)), 0o755)); err != nil {
		t.Fatal(err)
	}
	for _, uid := range []int{65534, 0} {
		c, err := dialAs(uid, path)
		if err != nil {
			testenv.Missing(t, "another user cannot reach the temporary folder: "+err.Error())
		}
		defer c.Close()
		_ = c.SetDeadline(time.Now().Add(time.Minute))
		c.send(message{Op: opHello, Seq: 1})
		if _, err := c.receive(); (err == nil) != (uid == 0) {
			t.Errorf("user %d: %v", uid, err)
		}
	}
}
