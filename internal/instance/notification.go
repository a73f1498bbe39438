//go:build unix

package instance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/termux/api"
	"termux-mcp/session"
)

const (
	// notifyPause follows a try that Termux:API did not answer, as each costs several processes and seconds.
	notifyPause = 5 * time.Minute
	removeWait  = 2 * time.Second
	maxNotified = 5 // commands that one notification names
)

// notification shows one process's long commands in Android's status bar. It cannot be swiped away, so a
// marker file says that it is showing, and the next process removes it if this one is killed.
type notification struct {
	phone      *api.Client
	sessionDir string
}

func (n notification) id() string     { return "termux-mcp-" + filepath.Base(n.sessionDir) }
func (n notification) marker() string { return filepath.Join(n.sessionDir, "notified") }

func (n notification) show(ctx context.Context, records []session.Record, lock string) error {
	title := "An agent is running a command"
	if len(records) > 1 {
		title = fmt.Sprintf("Agents are running %d commands", len(records))
	}
	var lines []string
	for _, record := range records[:min(len(records), maxNotified)] {
		lines = append(lines, CommandLine(record.Client, record.Command))
	}
	_ = os.WriteFile(n.marker(), nil, 0o600) // On a full disk, the button matters more than tidying up.
	return n.phone.Show(ctx, api.Ongoing{ID: n.id(), Title: title, Text: strings.Join(lines, "\n"), Button: "Stop and lock", Action: lock})
}

func (n notification) remove(ctx context.Context) error {
	if _, err := os.Stat(n.marker()); err != nil {
		return nil //nolint:nilerr // nothing is showing
	}
	err := n.phone.Remove(ctx, n.id())
	if ctx.Err() == nil {
		_ = os.Remove(n.marker()) // A marker that stays only causes a needless removal later.
	}
	return err
}

// CommandLine shows a command on one line, after the name of the client that started it.
func CommandLine(client, command string) string {
	return quote.Terminal(strings.TrimSpace(fmt.Sprintf("%s $ %.200s", client, command)))
}

// KeepNotifying keeps a session folder's notification up to date with the commands that run long, until stop is called.
// Quick commands cause no call to Android.
func (i *Instance) KeepNotifying(sessionDir string, longRunning func() ([]session.Record, <-chan struct{})) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	n := notification{i.API(), sessionDir}
	// The button's shell has neither our environment nor our PATH.
	lock := "MCP_STATE_DIR=" + quote.Shell(i.StateDir) + " " + quote.Shell(i.Machine.Self) + " lock"
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for i.Machine.Android && ctx.Err() == nil {
			records, changed := longRunning()
			var err error
			if len(records) > 0 && i.Notify {
				err = n.show(ctx, records, lock)
			} else {
				err = n.remove(ctx)
			}
			if failure, ok := errors.AsType[*api.Error](err); ok && (failure.Kind == api.NoPackage || failure.Kind == api.NoApp) {
				_ = os.Remove(n.marker()) // Nothing is showing.
				select {
				case <-time.After(notifyPause):
				case <-ctx.Done():
				}
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

// RemoveNotifications takes away those of session folders whose commands have been ended.
func (i *Instance) RemoveNotifications(sessionDirs ...string) {
	ctx, cancel := context.WithTimeout(context.Background(), removeWait)
	defer cancel()
	for _, sessionDir := range sessionDirs {
		_ = notification{i.API(), sessionDir}.remove(ctx) // The next process tries again.
	}
}
