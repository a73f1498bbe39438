package tools

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/guard"
)

// nextStep is what a model should do about an error.
type nextStep struct {
	err  error
	next string
}

var policySteps = []nextStep{
	{policy.ErrLocked, "Nothing was done. Stop, and tell the user; `termux-mcp unlock` on the device ends it."},
	{policy.ErrBusy, "Nothing was done; send the call again."},
}

// Explain words an engine's error for a model: the engine gives the object and the cause,
// and the next step, which names tools and settings, is added here.
func (b *Box) Explain(err error) string {
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok {
		return Refused(refusal) + " Nothing ran."
	}
	next := b.Host.Hint(err)
	for _, known := range slices.Concat(policySteps, b.sessionSteps(), b.fileSteps()) {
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
