//go:build unix

package instance

import (
	"os"
	"strings"
	"testing"

	"termux-mcp/internal/config"
	"termux-mcp/internal/termux"
	"termux-mcp/internal/termux/api/apitest"
	"termux-mcp/session"
)

func TestTheNotificationFollowsTheLongCommandsUnlessItIsOff(t *testing.T) {
	for _, on := range []config.Switch{true, false} {
		bin := t.TempDir()
		phone := apitest.Install(t, bin, apitest.Working)
		machine, _ := termux.Detect([]string{"PATH=" + bin + ":" + os.Getenv("PATH"), "ANDROID_ROOT=/system", "ANDROID_DATA=/data"}, nil, "/termux-mcp")
		inst := New(&config.Config{Settings: config.Settings{StateDir: t.TempDir(), Notify: on}}, machine, nil)

		// The notifier asks for the next list only once it has acted on the last.
		asked, lists, changed := make(chan struct{}), make(chan []session.Record), make(chan struct{})
		stop := inst.KeepNotifying(t.TempDir(), func() ([]session.Record, <-chan struct{}) {
			asked <- struct{}{}
			return <-lists, changed
		})
		<-asked
		shownFor := func(records ...session.Record) (text string) {
			lists <- records
			changed <- struct{}{}
			<-asked
			for _, shown := range phone.Notifications() {
				text += shown.Text
			}
			return text
		}
		if text := shownFor(session.Record{Command: "make"}); strings.Contains(text, "$ make") != bool(on) {
			t.Errorf("with MCP_NOTIFY=%v a long command shows %q", on, text)
		}
		if text := shownFor(); text != "" || !bool(on) && len(phone.Calls()) > 0 {
			t.Errorf("with MCP_NOTIFY=%v, %q is left after the calls %v", on, text, phone.Calls())
		}
		lists <- nil
		stop()
	}
}
