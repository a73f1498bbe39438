//go:build unix

package page

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"termux-mcp/internal/history"
	"termux-mcp/internal/owner"
)

const (
	maxCalls      = 8000
	burstPause    = 5 * time.Minute // between two calls of a client, which ends its burst
	burstPictures = 4
	burstActions  = 3      // in its title, beside changes and commands
	maxStepsRead  = 20_000 // for all the headings of one answer
)

type activity struct {
	Bursts  []burst `json:"bursts"`
	More    bool    `json:"more"`
	Limited bool    `json:"limited"` // asking for more calls gives no more
}

// burst is what one client did without a long pause.
type burst struct {
	Who         string    `json:"who"`
	From        time.Time `json:"from"`
	To          time.Time `json:"to"`
	Title       string    `json:"title"`
	Rows        []row     `json:"rows"` // newest first
	Pictures    []picture `json:"pictures"`
	FirstChange string    `json:"first_change"` // the oldest that is not undone
	Changes     int       `json:"changes"`      // how many are not undone
}

// row is one call, or a run of like calls.
type row struct {
	Time    time.Time `json:"time"`
	Title   string    `json:"title"`
	Command string    `json:"command,omitempty"`
	Caveat  string    `json:"caveat,omitempty"` // what undo lacks of a command
	Lines   []string  `json:"lines,omitempty"`
	Outcome string    `json:"outcome,omitempty"` // unless all went well
	Failed  bool      `json:"failed,omitempty"`
	Session string    `json:"session,omitempty"`
	Change  string    `json:"change,omitempty"`
	Undone  bool      `json:"undone,omitempty"`

	mergeKey string // rows that follow each other with the same key and outcome become one
	calls    int
}

func (p *Page) activity(_ context.Context, r struct{ Calls int }) (activity, error) {
	events, more, err := p.Owner.Activity(min(max(r.Calls, 1), maxCalls))
	result := activity{More: more, Limited: r.Calls >= maxCalls}
	budget := maxStepsRead
	for _, group := range inBursts(events) {
		result.Bursts = append(result.Bursts, p.burstOf(group, &budget))
	}
	return result, err
}

// inBursts groups events, which come newest first. Clients that work at the same time each keep their burst.
func inBursts(events []owner.Event) (groups [][]owner.Event) {
	open := map[string]int{}
	for _, e := range events {
		i, found := open[who(e)]
		if !found || groups[i][len(groups[i])-1].Time.Sub(e.Time) > burstPause {
			i, groups = len(groups), append(groups, nil)
			open[who(e)] = i
		}
		groups[i] = append(groups[i], e)
	}
	return groups
}

// burstOf reads the steps of its changes while budget lasts, and then goes by their counts.
func (p *Page) burstOf(events []owner.Event, budget *int) burst {
	b := burst{Who: who(events[0]), From: events[len(events)-1].Time, To: events[0].Time}
	var steps []history.Step
	var unread history.Counts
	var actions []string
	times, commands := map[string]int{}, 0
	for _, e := range events {
		r := p.rowOf(e)
		if c := e.Change; c != nil {
			phrases := countPhrases(c.Counts)
			if c.Undoes != "" {
				phrases = []string{tookBack}
			} else if record, ok := p.readWithin(c, budget); ok {
				b.Pictures = append(b.Pictures, picturesOf(record, burstPictures-len(b.Pictures))...)
				told := worthTelling(record)
				phrases, steps = p.stepPhrases(told), append(steps, told...)
			} else {
				unread = history.Counts{
					Deleted: unread.Deleted + c.Deleted, Replaced: unread.Replaced + c.Replaced,
					Moved: unread.Moved + c.Moved, Created: unread.Created + c.Created,
				}
			}
			r.Title, r.Change, r.Undone, r.Lines, r.mergeKey = sentence(phrases...), c.ID, c.Undone, nil, ""
			if !c.Undone {
				b.FirstChange, b.Changes = c.ID, b.Changes+1
			}
		}
		b.add(r)

		action := r.mergeKey
		switch {
		case e.Command != "":
			commands++
		case e.Change != nil && e.Change.Undoes != "":
			action = tookBack
		}
		if times[action]++; times[action] == 1 && action != "" && action != looked && r.Session == "" {
			actions = append(actions, action)
		}
	}
	phrases := slices.Concat(p.stepPhrases(steps), countPhrases(unread), []string{counted("ran", commands, "command")})
	for _, action := range actions[:min(len(actions), burstActions)] {
		phrases = append(phrases, repeated(action, times[action]))
	}
	if len(actions) > burstActions {
		phrases = append(phrases, "and more")
	}
	// Reading is worth the title only where nothing else was done.
	b.Title = cmp.Or(sentence(phrases...), sentence(counted(looked, times[looked], "time")))
	return b
}

// worthTelling leaves out what a command has created, since the history does not know which of that was temporary.
func worthTelling(record history.Record) []history.Step {
	return slices.DeleteFunc(slices.Clone(record.Steps), func(step history.Step) bool { return record.Command != "" && step.Kind() == "created" })
}

func (b *burst) add(r row) {
	if n := len(b.Rows); n > 0 && r.mergeKey != "" {
		if last := &b.Rows[n-1]; last.mergeKey == r.mergeKey && last.Outcome == r.Outcome && last.Session == r.Session {
			last.calls++
			last.Title, last.Lines = sentence(repeated(r.mergeKey, last.calls)), append(last.Lines, r.Lines...)
			return
		}
	}
	b.Rows = append(b.Rows, r)
}

func (p *Page) readWithin(c *history.Entry, budget *int) (history.Record, bool) {
	steps := int(c.Deleted + c.Replaced + c.Moved + c.Created)
	if steps > *budget {
		return history.Record{}, false
	}
	*budget -= steps
	record, err := p.Owner.Files().History().Read(c.ID)
	return record, err == nil || errors.Is(err, history.ErrUndone)
}

func (p *Page) rowOf(e owner.Event) row {
	phrase, mergeKey := p.callPhrase(e)
	r := row{Time: e.Time, Title: sentence(phrase), Command: e.Command, Failed: failed(e), Session: e.Session, mergeKey: mergeKey, calls: 1}
	if r.Failed || e.Command != "" && (e.Outcome == "running" || e.Outcome == "started") {
		r.Outcome = e.Outcome
	}
	if e.Command != "" {
		r.Caveat = e.Detail
	}
	for _, path := range []string{e.Path, e.To} {
		if path != "" && e.Command == "" {
			r.Lines = append(r.Lines, p.short(path))
		}
	}
	return r
}
