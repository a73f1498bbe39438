package proc

import (
	"os"
	"os/signal"
	"syscall"
)

// ResetChildSignals makes children start with default signal dispositions. A child inherits
// an ignored signal but not a caught one, and runit starts services with SIGINT ignored,
// which would break Ctrl-C. So each ignored signal is caught and dropped instead.
func ResetChildSignals() {
	mask := ignoredSignals()
	for sig := syscall.Signal(1); sig < 32; sig++ {
		if mask&(1<<(sig-1)) != 0 || signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
}
