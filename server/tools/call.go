package tools

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/internal/policy/guard"
)

// A call is one use of a tool or of /files/. Every call takes the same steps, in Box.do:
// admit, decode, wait for memory, ask the guard, run, with a line in the log before and after.
type call struct {
	name, toolset string
	readOnly      bool
	size          int64 // of the arguments as they were sent
	decode        func() (policy.Access, error)
	run           func(ctx context.Context, entry *audit.Entry) error
}

// badArguments is a call that could not be decoded.
type badArguments struct{ error }

// do takes a call through its steps. The transport has identified the caller, and renders the result.
func (b *Box) do(ctx context.Context, c call) (err error) {
	caller := callerOf(ctx)
	entry := audit.Entry{Time: time.Now(), Client: caller.Client.Name, Peer: caller.Peer, Tool: c.name}
	defer func() {
		if cause := recover(); cause != nil {
			b.Warn(fmt.Errorf("%s panicked: %v\n%s", c.name, cause, debug.Stack()))
			err = fmt.Errorf("%s failed on a bug in termux-mcp (%v). Check what it did before you repeat it", c.name, cause)
		}
		if err != nil || entry.Outcome == "" {
			entry.Outcome = outcomeOf(ctx, err)
		}
		b.Audit.Add(entry)
	}()

	rules := policy.Policy{Locked: b.Locked, Guard: b.Guard}
	if err := rules.Admit(caller.Client, c.toolset, c.readOnly); err != nil {
		return err
	}
	// Decoding copies the arguments, so large ones already wait for memory here.
	release, err := b.Budget.Work.Take(ctx, 2*c.size)
	defer release()
	if err != nil {
		return err
	}
	access, err := c.decode()
	if err != nil {
		return err
	}
	logAccess(&entry, access)
	if access.PeakMemory() > 2*c.size {
		release()
		release, err = b.Budget.Work.Take(ctx, access.PeakMemory()+c.size)
		defer release()
		if err != nil {
			return err
		}
	}
	if err := rules.Judge(access); err != nil {
		return err
	}
	// The owner may have locked, or revoked the token, while the call waited for memory.
	if err := rules.Admit(caller.Client, c.toolset, c.readOnly); err != nil {
		return err
	}

	changesFiles := len(access.Writes)+len(access.Removes) > 0
	if changesFiles || access.Command != "" {
		b.Audit.Started(entry)
	}
	if access.Command != "" {
		release() // a command may wait for a day, and needs no memory for that
	}
	onCommand := c.toolset == config.Shell || access.Command != ""
	if !onCommand {
		defer b.Budget.UnderWay.Enter()()
	}
	running, end := caller.lifetime(ctx, !c.readOnly && !onCommand)
	defer end()
	return c.run(running, &entry)
}

// logAccess copies what a call touches into its line in the log.
func logAccess(entry *audit.Entry, a policy.Access) {
	entry.Command, entry.Path, entry.Session, entry.Detail = a.Command, a.Dir, a.Session, a.Detail
	paths := a.Paths()
	if len(a.Writes) == 1 && len(paths) > 1 {
		paths, entry.To = paths[:len(paths)-1], a.Writes[0]
	}
	if len(paths) > 0 {
		entry.Path, entry.MorePaths = paths[0], len(paths)-1
	}
}

func outcomeOf(ctx context.Context, err error) string {
	_, refused := errors.AsType[*guard.Refusal](err)
	_, undecoded := errors.AsType[badArguments](err)
	switch cancelled := callerOf(ctx).Cancelled; {
	case err == nil:
		return "ok"
	case refused:
		return "refused by the guard"
	case undecoded:
		return "bad arguments"
	case callerOf(ctx).Client.Grant.Err() != nil:
		return "stopped: token revoked"
	case errors.Is(err, policy.ErrLocked):
		return "refused: locked"
	case errors.Is(err, policy.ErrScope), errors.Is(err, confine.ErrOutside), errors.Is(err, confine.ErrReadOnly):
		return "refused: out of scope"
	case errors.Is(err, policy.ErrBusy):
		return "refused: busy"
	case cancelled != nil && cancelled.Err() != nil:
		return "cancelled"
	case ctx.Err() == nil:
		return "error"
	case cancelled != nil:
		return "connection lost"
	}
	return "cancelled"
}
