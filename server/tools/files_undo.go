package tools

import (
	"context"
	"fmt"
	"strings"
	"time"

	"termux-mcp/fileops"
	"termux-mcp/internal/history"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
)

const maxListedChanges = 50

func undoTools() []tool {
	return []tool{
		define("undo", changes, "Take back a change by change_id, the latest at or below path, or all since a time. "+
			"With none, list them. Undoing an undo redoes.", (*Box).undo),
	}
}

type undoArgs struct {
	ChangeID string `arg:"change_id?" ref:"The change to take back, with all its paths"`
	Path     path   `arg:"path?" ref:"Take back the latest change at or below it; asking again goes further back. With since, only what happened there"`
	Since    string `arg:"since?" doc:"1h, 14:30 or a change_id" ref:"Take back every change from then on, as one: a duration, a time of day, a date or a change_id"`
	DryRun   bool   `arg:"dry_run?" ref:"Only say what would come back and what would go"`
	Force    bool   `arg:"force?" doc:"Even if files have changed since" ref:"Go ahead where files have changed since, and restore all that can be restored"`
	Offset   int    `arg:"offset?" ref:"How many of the newest changes the list skips"`
}

func (a undoArgs) touches(*Box) policy.Access {
	return policy.Access{Writes: a.Path.list(), Detail: a.detail()}
}

func (a undoArgs) detail() string {
	detail := a.ChangeID
	if a.Since != "" {
		detail = "since " + a.Since
	}
	if a.DryRun {
		return "dry run " + detail
	}
	return detail
}

type undoEffect struct {
	Effect string `json:"effect" doc:"restored, moved_back, removed, changed or lost"`
	Path   string `json:"path" doc:"Where it comes back, or what goes or stands in the way"`
}

type changeEntry struct {
	ChangeID string `json:"change_id" doc:"Its id"`
	Op       string `json:"op" doc:"write, append, edit, copy, move, delete, mkdir, command, undo or redo"`
	Path     string `json:"path" doc:"What it changed; the first, where there are several"`
	Command  string `json:"command,omitempty" doc:"The start of the command that made it"`
	From     string `json:"from,omitempty" doc:"Where a move took it from"`
	Count    int    `json:"count,omitempty" doc:"How many paths it changed, if more than one"`
	Client   string `json:"client,omitempty" doc:"The name of the token that made it"`
	Time     string `json:"time" doc:"When it was made"`
}

type undoResult struct {
	Undone      string        `json:"undone,omitempty" doc:"The id of the change that was taken back"`
	Action      string        `json:"action,omitempty" doc:"restored, removed, moved back, or none"`
	Path        string        `json:"path,omitempty" doc:"Where the old state is back; the first, where there are several"`
	ChangeID    string        `json:"change_id,omitempty" doc:"The id of this undo. Undoing it redoes the change"`
	Count       *int          `json:"count,omitempty" doc:"How many changes are listed, or how many paths were taken back if more than one"`
	ChangeCount int           `json:"change_count,omitempty" doc:"With since or dry_run, how many changes are taken back"`
	Restored    int           `json:"restored,omitempty" doc:"With since or dry_run, how many paths come back"`
	MovedBack   int           `json:"moved_back,omitempty" doc:"With since or dry_run, how many are moved back"`
	Removed     int           `json:"removed,omitempty" doc:"With since or dry_run, how many go to the trash"`
	Changed     int           `json:"changed,omitempty" doc:"With since or dry_run, how many have changed since, which needs force"`
	Lost        int           `json:"lost,omitempty" doc:"With since or dry_run, how many cannot come back"`
	Effects     []undoEffect  `json:"effects,omitempty" text:"-" doc:"With dry_run, up to 20 paths of each kind"`
	NextOffset  int           `json:"next_offset,omitempty" doc:"The offset that lists older changes"`
	Changes     []changeEntry `json:"changes,omitzero" text:"-" doc:"Up to 50 changes that can be undone, the newest first"`
	extras
}

func (r undoResult) log(entry *audit.Entry) { entry.ChangeID = r.ChangeID }

func (r *undoResult) payload() string { return rows(r.Changes) + rows(r.Effects) }

func (b *Box) undo(ctx context.Context, a undoArgs) (undoResult, error) {
	if a.ChangeID == "" && a.Path == "" && a.Since == "" {
		return b.listChanges(ctx, a.Offset)
	}
	options := fileops.UndoOptions{ChangeID: a.ChangeID, Path: string(a.Path), Force: a.Force, DryRun: a.DryRun}
	if a.Since != "" {
		var err error
		if options.Since, err = history.ParseSince(a.Since, time.Now().In(b.Zone())); err != nil {
			return undoResult{}, fmt.Errorf("since: %w", err)
		}
	}
	r, err := b.files(ctx).Undo(ctx, options)
	result := undoResult{Undone: r.Undone.ID, Action: r.Action, Path: r.Path, ChangeID: r.ChangeID, extras: extras{Note: r.Note}}
	switch {
	case err != nil:
	case r.Already && a.Since != "":
		result = undoResult{Action: "none", extras: extras{Note: "Nothing on record differs from then, so nothing was done."}}
	case r.Already:
		result.Action = "none"
		result.note("This change was already undone, so nothing was done.")
	case a.Since != "" || a.DryRun:
		result.describe(*r.Effects, a)
	case r.Undone.Count > 1:
		result.Count = &r.Undone.Count
	}
	return result, err
}

func (r *undoResult) describe(e history.Effects, a undoArgs) {
	r.ChangeCount, r.Restored, r.MovedBack, r.Removed = e.Changes, e.Restored.Count, e.MovedBack.Count, e.Removed.Count
	r.Changed, r.Lost, r.Action, r.Path = e.Changed.Count, e.Lost.Count, "", ""
	if !a.DryRun {
		return
	}
	r.Action, r.Undone = "none", ""
	for name, paths := range e.All() {
		for _, path := range paths.First {
			r.Effects = append(r.Effects, undoEffect{strings.ReplaceAll(name, " ", "_"), path})
		}
	}
	if r.Changed+r.Lost > 0 && !a.Force {
		r.note("Without force this would be refused.")
	}
}

func (b *Box) listChanges(ctx context.Context, offset int) (undoResult, error) {
	if err := notNegative("offset", offset); err != nil {
		return undoResult{}, err
	}
	changes, more, err := b.files(ctx).ChangesFrom(offset, maxListedChanges)
	result := undoResult{Count: new(len(changes)), Changes: []changeEntry{}}
	for _, c := range changes {
		entry := changeEntry{ChangeID: c.ID, Op: c.Op, Path: c.Path, From: c.From, Client: c.Client, Time: b.formatTime(c.Time)}
		if c.Op == history.OpCommand {
			full, _ := b.Files.History().Get(c.ID)
			entry.Command = fmt.Sprintf("%.80s", full.Command)
		}
		if c.Count > 1 {
			entry.Count = c.Count
		}
		result.Changes = append(result.Changes, entry)
	}
	if more {
		result.NextOffset = offset + len(changes)
	}
	return result, err
}
