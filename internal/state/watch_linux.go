package state

import (
	"os"

	"golang.org/x/sys/unix"
)

// watch calls changed once before it returns, and then whenever a name in dir comes or goes.
// Writes to the log and to sessions do not wake it.
func watch(dir string, changed func()) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		poll(changed)
		return
	}
	const events = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MOVE_SELF
	_, _ = unix.InotifyAddWatch(fd, dir, events) // if it is gone already, the next request finds out
	changed()
	go func() {
		queue, buffer := os.NewFile(uintptr(fd), "inotify"), make([]byte, 4096)
		for {
			if _, err := queue.Read(buffer); err != nil {
				return
			}
			changed()
			// The folder may be a new one now, and may have changed before its watch began.
			_, _ = unix.InotifyAddWatch(fd, dir, events)
			changed()
		}
	}()
}
