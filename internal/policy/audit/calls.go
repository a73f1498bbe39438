package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"
	"time"
)

// Background is the Peer of the line that tells the end of a command which its call had left running.
const Background = "background"

// Query picks calls by when they began. A zero field picks all.
type Query struct {
	Since  time.Time `json:"since,omitzero"`
	Before time.Time `json:"before,omitzero"`
	Client string    `json:"client,omitempty"` // a token's name, or a peer such as stdio
	Last   int       `json:"last,omitempty"`   // only the newest so many
}

func (q Query) matches(e Entry) bool {
	return !e.Time.Before(q.Since) && (q.Before.IsZero() || e.Time.Before(q.Before)) &&
		(q.Client == "" || strings.EqualFold(q.Client, e.Client) || q.Client == e.Peer)
}

// Calls returns one entry for each call that matches, oldest first, with the latest that is known of its outcome.
// It reads from the log's end, so its cost follows the answer and not the log.
func Calls(path string, q Query) ([]Entry, error) {
	var failure error
	calls := fold(q, func(yield func([]byte) bool) {
		for _, name := range []string{path, path + olderSuffix} {
			data, err := os.ReadFile(name) // a file stops growing at maxFileBytes
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				failure = err
			}
			for line := range newestFirst(data) {
				if !yield(line) {
					return
				}
			}
		}
	})
	return calls, failure
}

func newestFirst(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(data) > 0 {
			start := bytes.LastIndexByte(data[:len(data)-1], '\n') + 1
			if !yield(data[start:]) {
				return
			}
			data = data[:start]
		}
	}
}

// fold joins the up to three lines of a call: that it started, how it replied, and how its command ended.
// The lines come newest first, and a damaged one is passed over.
func fold(q Query, lines iter.Seq[[]byte]) []Entry {
	type identity struct {
		time                              time.Time
		client, peer, tool, command, path string
	}
	replied := map[identity]int{}
	ended := map[string]int{} // from a session to its index in calls
	var calls []Entry
	horizon, matched := q.Since, 0 // a line that was written before horizon cannot be wanted
	oldest := time.Now()
	for line := range lines {
		var e Entry
		if json.Unmarshal(line, &e) != nil {
			continue
		}
		if e.Peer == Background {
			e.Time = e.Time.Add(-e.duration()) // such a line carries the time of the end
		}
		if e.Time.Add(e.duration() + disorder).Before(horizon) {
			break
		}
		id := identity{e.Time, e.Client, e.Peer, e.Tool, e.Command, e.Path}
		end, hasEnded := ended[e.Session]
		switch {
		case e.Outcome == "started" && replied[id] > 0:
			replied[id]--
			continue
		case e.Outcome == "running" && e.Command != "" && hasEnded:
			e.Outcome, e.DurationMS, e.ChangeID = calls[end].Outcome, calls[end].DurationMS, cmp.Or(calls[end].ChangeID, e.ChangeID)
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
			if matched++; e.Time.Before(oldest) {
				oldest = e.Time
			}
			if matched == q.Last {
				horizon = oldest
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

// disorder is how far out of order the lines of calls that end together may be written.
const disorder = 2 * time.Second

func (e Entry) duration() time.Duration { return time.Duration(e.DurationMS) * time.Millisecond }
