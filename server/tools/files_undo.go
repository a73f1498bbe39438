package tools

import (
	"context"

	"termux-mcp/fileops"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
)

const maxListedChanges = 50

func undoTools() []tool {
	return []tool{
		define("undo", changes, "Take back a change made by these file tools: by change_id, or the latest on path. "+
			"With neither, list them. Undoing an undo redoes.", (*Box).undo),
	}
}

type undoArgs struct {
	ChangeID string `arg:"change_id?" ref:"The change to take back, with all its paths"`
	Path     path   `arg:"path?" ref:"Take back the latest change to this path. Asking again goes further back"`
	Force    bool   `arg:"force?" doc:"Even if the file has changed since"`
	Offset   int    `arg:"offset?" ref:"How many of the newest changes the list skips"`
}

func (a undoArgs) touches(*Box) policy.Access {
	return policy.Access{Writes: a.Path.list(), Detail: a.ChangeID}
}

type changeEntry struct {
	ChangeID string `json:"change_id" doc:"Its id"`
	Op       string `json:"op" doc:"write, append, edit, copy, move, delete, undo or redo"`
	Path     string `json:"path" doc:"What it changed; the first, where there are several"`
	From     string `json:"from,omitempty" doc:"Where a move took it from"`
	Count    int    `json:"count,omitempty" doc:"How many paths it changed, if more than one"`
	Client   string `json:"client,omitempty" doc:"The name of the token that made it"`
	Time     string `json:"time" doc:"When it was made"`
}

type undoResult struct {
	Undone     string        `json:"undone,omitempty" doc:"The id of the change that was taken back"`
	Action     string        `json:"action,omitempty" doc:"restored, removed, moved back, or none"`
	Path       string        `json:"path,omitempty" doc:"Where the old state is back; the first, where there are several"`
	ChangeID   string        `json:"change_id,omitempty" doc:"The id of this undo. Undoing it redoes the change"`
	Count      *int          `json:"count,omitempty" doc:"How many changes are listed, or how many paths were taken back if more than one"`
	NextOffset int           `json:"next_offset,omitempty" doc:"The offset that lists older changes"`
	Changes    []changeEntry `json:"changes,omitzero" text:"-" doc:"Up to 50 changes that can be undone, the newest first"`
	extras
}

func (r undoResult) log(entry *audit.Entry) { entry.ChangeID = r.ChangeID }

func (r *undoResult) payload() string { return rows(r.Changes) }

func (b *Box) undo(ctx context.Context, a undoArgs) (undoResult, error) {
	if a.ChangeID == "" && a.Path == "" {
		return b.listChanges(ctx, a.Offset)
	}
	r, err := b.files(ctx).Undo(ctx, fileops.UndoOptions{ChangeID: a.ChangeID, Path: string(a.Path), Force: a.Force})
	result := undoResult{Undone: r.Undone.ID, Action: r.Action, Path: r.Path, ChangeID: r.ChangeID, extras: extras{Note: r.Note}}
	switch {
	case r.Already:
		result.Action = "none"
		result.note("This change was already undone, so nothing was done.")
	case r.Undone.Count > 1:
		result.Count = &r.Undone.Count
	}
	return result, err
}

func (b *Box) listChanges(ctx context.Context, offset int) (undoResult, error) {
	if err := notNegative("offset", offset); err != nil {
		return undoResult{}, err
	}
	changes, more, err := b.files(ctx).ChangesFrom(offset, maxListedChanges)
	result := undoResult{Count: new(len(changes)), Changes: []changeEntry{}}
	for _, c := range changes {
		entry := changeEntry{ChangeID: c.ID, Op: c.Op, Path: c.Path, From: c.From, Client: c.Client, Time: b.when(c.Time)}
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
