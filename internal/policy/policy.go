// Package policy answers one question for every call: may this client do this now?
package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"termux-mcp/internal/config"
	"termux-mcp/internal/policy/guard"
)

// Client is who is calling. The zero value is the owner's own token, or stdio.
type Client struct {
	Name     string
	Folders  []string // if any, the client gets only the file tools, and only below these
	ReadOnly bool
	Grant    *Grant // of the request that is being served
}

type clientKey struct{}

// WithClient says whose share of the Budget the work in ctx uses. Without it, that is the owner's.
func WithClient(ctx context.Context, c Client) context.Context {
	return context.WithValue(ctx, clientKey{}, c)
}

// Scoped reports whether the client is kept to some folders.
func (c Client) Scoped() bool { return len(c.Folders) > 0 }

// MayUse reports whether the client is offered a tool of this toolset.
func (c Client) MayUse(toolset string, readOnly bool) bool {
	return (!c.Scoped() || toolset == config.Files) && (!c.ReadOnly || readOnly)
}

// Access is what a call says that it will touch. The guard, the memory budget and the log read it,
// so it must never hold a file's contents, typed input or a message's text, except in Stdin and Env.
type Access struct {
	Command string
	Dir     string   // where Command starts
	Stdin   string   // judged, since it may feed a shell, but not logged
	Env     []string // NAME=value; judged, but not logged

	Reads   []string
	Writes  []string // made or changed
	Removes []string // deleted or moved away

	Session string
	Detail  string // a word or two for the log, such as a signal or an action
	Memory  int64  // about the most bytes that the work needs at once
}

// Paths lists every path: those that are read or removed, then those that are written.
func (a Access) Paths() []string { return slices.Concat(a.Reads, a.Removes, a.Writes) }

// PeakMemory is the memory that judging and running the call takes. The guard's syntax tree is up to a hundred times the command.
func (a Access) PeakMemory() int64 {
	return max(a.Memory, min(40<<20, 100*int64(len(a.Command)+len(a.Stdin))))
}

// The refusals, besides *guard.Refusal, ErrBusy and ErrRevoked.
var (
	ErrLocked = errors.New("the owner has locked termux-mcp")
	ErrScope  = errors.New("this token may not do that")
)

// Policy holds the rules. Its zero value refuses everything.
type Policy struct {
	Locked func() bool
	Guard  *guard.Guard // nil under ALLOW_DANGEROUS
}

// Admit judges a call by its tool alone, before the arguments are read.
func (p Policy) Admit(c Client, toolset string, readOnly bool) error {
	switch {
	case p.Locked == nil || p.Locked():
		return ErrLocked
	case !c.MayUse(toolset, true):
		return fmt.Errorf("%w: it has only the file tools", ErrScope)
	case !c.MayUse(toolset, readOnly):
		return fmt.Errorf("%w: it is read-only", ErrScope)
	}
	return c.Grant.Err()
}

// Judge asks the guard about what a call touches. A client's folders are not checked here but where
// files are opened, because a link can be swapped between a check and an open.
func (p Policy) Judge(a Access) error {
	if p.Guard == nil {
		return nil
	}
	if err := p.Guard.Path(a.Removes...); err != nil {
		return err
	}
	if a.Command == "" {
		return nil
	}
	return p.Guard.Command(a.Command, a.Stdin, a.Dir, a.Env...)
}
