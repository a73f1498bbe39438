package tools

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"termux-mcp/internal/base/advice"
	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/guard"
	"termux-mcp/internal/termux/api"
	"termux-mcp/internal/termux/screen"
)

// nextStep is what a model should do about an error. A sentence of it that names a tool is left out for a caller who
// lacks that tool. A remedy that needs a shell is not listed here; package advice attaches it to the error.
type nextStep struct {
	err  error
	next string
}

var policySteps = []nextStep{
	{policy.ErrLocked, "Nothing was done. Stop, and tell the user; `termux-mcp unlock` on the device ends it."},
	{policy.ErrBusy, "Nothing was done; send the call again."},
	{policy.ErrScope, askForScope},
	{confine.ErrReadOnly, askForScope},
	{confine.ErrOutside, "Stay inside this token's folders. list_dir with no path shows the first."},
}

const askForScope = "Nothing was done. Ask the user to do it, or for a token that may."

// Explain words an engine's error for a model that has the owner's token. The engine gives the object and the cause,
// and the next step, which names tools and settings, is added here.
func (b *Box) Explain(err error) string { return b.explain(policy.Client{}, err) }

func (b *Box) explain(client policy.Client, err error) string {
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok {
		return Refused(refusal) + " Nothing ran."
	}
	if next := b.nextStep(client, err); next != "" {
		return withNext(err, next).Error()
	}
	return err.Error()
}

func (b *Box) nextStep(client policy.Client, err error) string {
	has := b.toolsOf(client)
	stepIn := func(steps []nextStep) string {
		if i := slices.IndexFunc(steps, func(step nextStep) bool { return errors.Is(err, step.err) }); i >= 0 {
			return has.usable(steps[i].next)
		}
		return ""
	}
	var command string
	switch remedy := advice.Command(err); {
	case remedy != "" && has.shell():
		command = "In the shell, " + remedy + "."
	case remedy != "":
		command = "Ask the user to " + remedy + "."
	case !has.shell() && needsShell.MatchString(deviceFix(err)):
		command = "Ask the user to do that."
	}
	return cmp.Or(stepIn(policySteps), b.Host.Hint(err), command, stepIn(b.sessionSteps()), stepIn(b.fileSteps(client)))
}

// needsShell matches a remedy that is a command.
var needsShell = regexp.MustCompile("run:|`|try it in Termux")

// deviceFix returns the remedy that is part of an error from package api or screen.
func deviceFix(err error) string {
	if failure, ok := errors.AsType[*api.Error](err); ok {
		return failure.Fix
	}
	if failure, ok := errors.AsType[*screen.Error](err); ok {
		return failure.Fix
	}
	return ""
}

// offeredTools says of each tool's name whether one caller has it.
type offeredTools map[string]bool

func (b *Box) toolsOf(client policy.Client) offeredTools {
	has := offeredTools{}
	for _, t := range catalogue() {
		has[t.name] = b.Settings.Toolsets.Has(t.toolset) && client.MayUse(t.toolset, t.readOnly())
	}
	return has
}

func (has offeredTools) shell() bool { return has["run_command"] || has["terminal_execute"] }

// usable leaves out each sentence that names a tool which the caller lacks. text must be ours, with no name of a file in it.
func (has offeredTools) usable(text string) string {
	lacked := func(word string) bool {
		given, isTool := has[strings.Trim(word, ".,;")]
		return isTool && !given
	}
	sentences := slices.DeleteFunc(strings.SplitAfter(text, ". "), func(s string) bool { return slices.ContainsFunc(strings.Fields(s), lacked) })
	return strings.TrimSpace(strings.Join(sentences, ""))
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
