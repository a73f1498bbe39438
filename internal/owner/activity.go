//go:build unix

package owner

import (
	"slices"
	"time"

	"termux-mcp/internal/history"
	"termux-mcp/internal/policy/audit"
)

// Event is a call, with the change that it made, if that is still kept.
type Event struct {
	audit.Entry
	Change *history.Entry
}

// mayHaveMade finds the command behind a change that began after its call's last line in the log.
func (e Event) mayHaveMade(change history.Entry) bool {
	return e.Change == nil && e.ChangeID == "" && (e.Outcome == "running" || e.Outcome == "started") &&
		e.Client == change.Client && e.Command == change.Command && !e.Time.After(change.Time)
}

// Activity returns the newest calls, newest first, and whether there are older ones. A change comes with the last
// call that names it. One that no call names, because the log has lost it, is an event too.
func (o *Owner) Activity(count int) (events []Event, more bool, err error) {
	calls, err := o.Calls(audit.Query{Last: count + 1})
	if err != nil {
		return nil, false, err
	}
	var cutoff time.Time
	if len(calls) > count {
		cutoff = calls[0].Time
	}
	named := map[string]int{} // from a change's id to its index in events
	for _, call := range slices.Backward(calls) {
		if _, taken := named[call.ChangeID]; !taken {
			named[call.ChangeID] = len(events)
		}
		events = append(events, Event{Entry: call})
	}
	changes := 0
	for change := range o.Files().History().Newest("") {
		if changes++; changes > count+1 || change.Time.Before(cutoff) {
			break
		}
		i, found := named[change.ID]
		if !found && change.Command != "" {
			i = slices.IndexFunc(events, func(e Event) bool { return e.mayHaveMade(change) })
			found = i >= 0
		}
		if found {
			events[i].Change = &change
		} else {
			events = append(events, Event{audit.Entry{Time: change.Time, Client: change.Client, Command: change.Command, Outcome: "ok"}, &change})
		}
	}
	slices.SortStableFunc(events, func(a, b Event) int { return b.Time.Compare(a.Time) })
	return events[:min(len(events), count)], len(events) > count, nil
}
