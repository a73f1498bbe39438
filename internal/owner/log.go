//go:build unix

package owner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"termux-mcp/internal/history"
	"termux-mcp/internal/policy/audit"
)

// Calls returns the logged calls that match, oldest first.
func (o *Owner) Calls(query audit.Query) ([]audit.Entry, error) {
	return audit.Calls(o.State.AuditLog(), query)
}

// Since reads a time as undo does: a duration, a time of day, or a change's id, which stands for when its call began.
func (o *Owner) Since(text string, now time.Time) (time.Time, error) {
	since, err := history.ParseSince(text, now)
	if err != nil || since.ID == "" {
		return since.Time, err
	}
	calls, err := o.Calls(audit.Query{})
	if i := slices.IndexFunc(calls, func(call audit.Entry) bool { return call.ChangeID == since.ID }); i >= 0 {
		return calls[i].Time, nil
	}
	return time.Time{}, cmp.Or(err, fmt.Errorf("no call in the log made change %s", since.ID))
}

// ShortPath writes the home folder as ~.
func ShortPath(home, path string) string {
	if rest, below := strings.CutPrefix(path, home); below && len(home) > 1 && (rest == "" || rest[0] == '/') {
		return "~" + rest
	}
	return path
}
