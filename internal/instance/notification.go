//go:build unix

package cli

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

// notifyPause follows a try that Termux:API did not answer, as each costs several processes and seconds.
const notifyPause = 5 * time.Minute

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
	for _, record := range records[:min(len(records), 5)] {
		lines = append(lines, commandLine(record.Client, record.Command))
	}
	_ = os.WriteFile(n.marker(), nil, 0o600) // on a full disk, the button matters more than tidying up
	return n.phone.Show(ctx, api.Ongoing{ID: n.id(), Title: title, Text: strings.Join(lines, "\n"), Button: "Stop and lock", Action: lock})
}

func (n notification) remove(ctx context.Context) error {
	if _, err := os.Stat(n.marker()); err != nil {
		return nil //nolint:nilerr // nothing is showing
	}
	err := n.phone.Remove(ctx, n.id())
	if ctx.Err() == nil {
		_ = os.Remove(n.marker()) // a marker that stays only causes a needless removal later
	}
	return err
}

// notify keeps the notification up to date with the commands that run long, until the function that it returns is called.
// Quick commands cause no call to Android.
func (a *app) notify(d device, sessions *session.Manager, n notification) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	// The button's shell has neither our environment nor our PATH.
	lock := "MCP_STATE_DIR=" + quote.Shell(d.StateDir) + " " + quote.Shell(a.host.Self) + " lock"
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for a.host.Android && ctx.Err() == nil {
			records, changed := sessions.LongRunning()
			var err error
			if len(records) > 0 && d.Notify {
				err = n.show(ctx, records, lock)
			} else {
				err = n.remove(ctx)
			}
			if failure, ok := errors.AsType[*api.Error](err); ok && (failure.Kind == api.NoPackage || failure.Kind == api.NoApp) {
				_ = os.Remove(n.marker()) // nothing is showing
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

// removeNotifications takes away those of one kind of session folder, or of all, whose commands have been ended.
func (a *app) removeNotifications(d device, kind string) {
	ctx, cancel := context.WithTimeout(context.Background(), replyGrace)
	defer cancel()
	for _, sessionDir := range d.state.SessionDirs(kind) {
		_ = notification{a.newAPI(d, a.spawner()), sessionDir}.remove(ctx) // the next daemon tries again
	}
}
