package tools

import (
	"fmt"
	"runtime"
	"strings"
	"time"

	"termux-mcp/internal/base/chars"
	"termux-mcp/internal/policy"
)

// maxInstructedPath keeps the instructions within 1 KB.
const maxInstructedPath = 300

// instructions tell a model, in the handshake, what it cannot guess about this machine.
func (b *Box) instructions(client policy.Client) string {
	var out strings.Builder
	switch {
	case b.Host.Android:
		out.WriteString("These tools work on the user's Android phone, in Termux, not on your own machine.")
	case runtime.GOOS == "darwin":
		out.WriteString("These tools work on a macOS machine.")
	default:
		out.WriteString("These tools work on a Linux machine.")
	}
	if client.Scoped() {
		fmt.Fprintf(&out, " You have only these folders, and relative paths start in the first: %s.",
			chars.Clip(strings.Join(client.Folders, ", "), 2*maxInstructedPath))
		return out.String()
	}
	fmt.Fprintf(&out, " The starting folder is %s.", chars.Clip(b.Settings.Cwd, maxInstructedPath))
	has := b.toolsOf(client)
	if has["run_command"] {
		fmt.Fprintf(&out, " run_command starts a new %.40s each time and waits %g s; a longer command runs on, and wait_session gets its result.",
			b.shellName(), time.Duration(b.Settings.Wait).Seconds())
	}
	if b.Host.Android && has.shell() {
		out.WriteString(" There is no root or sudo: install with `pkg install -y NAME`.")
	}
	if b.Host.Android {
		out.WriteString(" Use $TMPDIR, as there is no /tmp. " +
			"Photos and downloads are below ~/storage, once the user has run termux-setup-storage; programs and links do not work there.")
	}
	if has["undo"] && b.Settings.UndoBytes > 0 {
		if b.RecordsCommands {
			out.WriteString(" undo takes back what the file tools and commands delete, overwrite or move.")
		} else {
			out.WriteString(" undo takes back what the file tools change or delete, but nothing that a command does.")
		}
	}
	return out.String()
}
