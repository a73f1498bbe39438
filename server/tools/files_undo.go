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
		define("undo", changes, "Take back a change made by these file tools: by change_id, or the latest on path. With neither, list them.", (*Box).undo),
	}
}

type undoArgs struct {
	ChangeID string `arg:"change_id?"`
	Path     path   `arg:"path?"`
	Force    bool   `arg:"force?" doc:"Even if the file has changed since"`
}

func (a undoArgs) touches(*Box) policy.Access {
	return policy.Access{Writes: a.Path.list(), Detail: a.ChangeID}
}

type changeEntry struct {
	ChangeID string `json:"change_id"`
	Op       string `json:"op"`
	Path     string `json:"path"`
	From     string `json:"from,omitempty"`
	Time     string `json:"time"`
}

type undoResult struct {
	Undone   string        `json:"undone,omitempty"`
	Action   string        `json:"action,omitempty"`
	Path     string        `json:"path,omitempty"`
	ChangeID string        `json:"change_id,omitempty"` // of what force replaced
	Count    *int          `json:"count,omitempty"`
	Changes  []changeEntry `json:"changes,omitzero" text:"-"`
	extras
}

func (r undoResult) log(entry *audit.Entry) { entry.ChangeID = r.ChangeID }

func (r *undoResult) payload() string { return rows(r.Changes) }

func (b *Box) undo(ctx context.Context, a undoArgs) (undoResult, error) {
	if a.ChangeID == "" && a.Path == "" {
		return b.listChanges(ctx)
	}
	r, err := b.files(ctx).Undo(ctx, fileops.UndoOptions{ChangeID: a.ChangeID, Path: string(a.Path), Force: a.Force})
	result := undoResult{Undone: r.Undone.ID, Action: r.Action, Path: r.Path, ChangeID: r.ChangeID, extras: extras{Note: r.Note}}
	if r.Already {
		result.Action = "none"
		result.note("This change was already undone, so nothing was done.")
	}
	return result, err
}

func (b *Box) listChanges(ctx context.Context) (undoResult, error) {
	changes, more, err := b.files(ctx).Changes(maxListedChanges)
	result := undoResult{Count: new(len(changes)), Changes: []changeEntry{}}
	for _, c := range changes {
		result.Changes = append(result.Changes, changeEntry{c.ID, c.Op, c.Path, c.From, b.when(c.Time)})
	}
	if more {
		result.note("These are the newest; undo by path reaches older ones.")
	}
	return result, err
}
