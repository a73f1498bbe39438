package audit

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"time"
)

// Background is the Peer of the line that records the end of a command which its call had left running.
const Background = "background"

// Query picks calls by when they began. A zero field picks all.
type Query struct {
	Since  time.Time
	Client string // a token's name, or a peer such as stdio
	Last   int    // only the newest so many
}

func (q Query) matches(e Entry) bool {
	return !e.Time.Before(q.Since) && (q.Client == "" || strings.EqualFold(q.Client, e.Client) || q.Client == e.Peer)
}

// joinLines joins the up to three lines of a call: that it started, how it replied, and how its command ended.
// The lines come newest first, and a damaged one is passed over.
func joinLines(q Query, lines iter.Seq[[]byte]) []Entry {
	type callKey struct {
		time                              time.Time
		client, peer, tool, command, path string
	}
	replied := map[callKey]int{} // replies whose "started" line has not been met yet
	ended := map[string]int{}    // from a session to its index in calls
	var calls []Entry
	cutoff := q.Since // no line that was written before this can be part of the result
	var matched, stale int
	var oldest time.Time // of those matched
	for line := range lines {
		var e Entry
		if json.Unmarshal(line, &e) != nil {
			continue
		}
		if e.Peer == Background {
			e.Time = e.Time.Add(-e.duration()) // such a line carries the time of the end
		}
		if e.Time.Add(e.duration()).Before(cutoff) {
			if stale++; stale > maxStale {
				break
			}
		}
		id := callKey{e.Time, e.Client, e.Peer, e.Tool, e.Command, e.Path}
		end, hasEnded := ended[e.Session]
		switch {
		case e.Outcome == "started" && replied[id] > 0:
			replied[id]--
			continue
		case e.Outcome == "running" && e.Command != "" && hasEnded:
			last := calls[end]
			e.Outcome, e.DurationMS = last.Outcome, last.DurationMS
			e.ChangeID, e.Detail = cmp.Or(last.ChangeID, e.ChangeID), cmp.Or(last.Detail, e.Detail)
			calls[end] = e
			replied[id]++
			continue
		case e.Peer == Background:
			ended[e.Session] = len(calls)
		case e.Outcome != "started":
			replied[id]++
		}
		calls = append(calls, e)
		if matched < q.Last && q.matches(e) {
			if matched++; matched == 1 || e.Time.Before(oldest) {
				oldest = e.Time
			}
			if matched == q.Last {
				cutoff = oldest
			}
		}
	}
	calls = slices.DeleteFunc(calls, func(e Entry) bool { return !q.matches(e) })
	slices.Reverse(calls)
	slices.SortStableFunc(calls, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	if q.Last > 0 {
		return calls[max(0, len(calls)-q.Last):]
	}
	return calls
}

// maxStale is how many lines that are too old end the reading. One would not do, since calls that
// end together are logged in any order, and a phone's clock can jump.
const maxStale = 50

func (e Entry) duration() time.Duration { return time.Duration(e.DurationMS) * time.Millisecond }
