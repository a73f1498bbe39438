package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"termux-mcp/fileops"
	"termux-mcp/internal/policy/guard"
	"termux-mcp/session"
)

// Explain words an engine's error for a model: the engine gives the object and the cause,
// and the next step, which names tools and settings, is added here.
func (b *Box) Explain(err error) string {
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok {
		return Refused(refusal) + " Nothing ran."
	}
	next := b.Host.Hint(err)
	for _, known := range []struct {
		err  error
		next string
	}{
		{session.ErrUnknown, "list_sessions shows the ids."},
		{session.ErrEvicted, fmt.Sprintf("The last %d finished sessions are kept (MCP_MAX_SESSIONS, MCP_MAX_SPOOL_BYTES); list_sessions shows them.", b.Settings.MaxSessions)},
		{session.ErrBusy, "Wait for one, or end one with kill_session; list_sessions shows them. The limit is MCP_MAX_RUNNING."},
		{session.ErrNoTerminal, "Run the command with pty=true to type into it."},
		{session.ErrFinished, "wait_session gives its result."},
		{fileops.ErrExists, "Pass overwrite=true to replace it."},
		{fileops.ErrCannotKeep, "Nothing was deleted. Pass permanent=true to delete it for good."},
		{fileops.ErrChanged, "Pass force=true to undo all the same; what is there now is then kept."},
		{fileops.ErrNotEmpty, "Pass recursive=true to delete it with all it holds."},
		{fs.ErrExist, "Choose another destination."},
		{fileops.ErrIsFolder, "Name a file in it; list_dir shows them."},
		{fileops.ErrNotRegular, "Use run_command for such a path."},
		{fileops.ErrNoChange, "undo with no argument lists the changes that can be undone."},
		{fileops.ErrUndoOff, "The setting is MCP_UNDO_BYTES."},
		{fs.ErrNotExist, "Check the path; list_dir shows what a folder holds."},
		{syscall.ENOSPC, "Free some space and try again."},
	} {
		if next == "" && errors.Is(err, known.err) {
			next = known.next
		}
	}
	if next == "" {
		return err.Error()
	}
	return withNext(err, next).Error()
}

func withNext(err error, next string) error {
	if text := err.Error(); strings.Contains(text, "\n") || strings.HasSuffix(text, ".") {
		return errors.New(joinLines(text, next))
	}
	return fmt.Errorf("%w. %s", err, next)
}

// Refused words a refusal by the guard.
func Refused(r *guard.Refusal) string {
	return fmt.Sprintf("refused by the guard, rule %s: %s. The owner can turn the guard off with ALLOW_DANGEROUS=1.", r.Rule, r.Reason)
}

func notNegative[N int | int64](name string, value N) error {
	if value < 0 {
		return fmt.Errorf("%s is %d, but cannot be negative", name, value)
	}
	return nil
}
