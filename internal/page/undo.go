//go:build unix

package page

import (
	"context"
	"errors"
	"fmt"

	"termux-mcp/fileops"
	"termux-mcp/internal/history"
)

type undoRequest struct {
	ID     string
	Since  bool // every later change too
	DryRun bool `json:"dry_run"`
	Force  bool
	Newest string // from the preview that the owner has agreed to
}

type undoResult struct {
	Changes  int     `json:"changes"`
	Groups   []group `json:"groups"`
	Conflict bool    `json:"conflict"`
	Newest   string  `json:"newest"`
	Stale    bool    `json:"stale"` // nothing was done, since the preview no longer holds
	Note     string  `json:"note"`
}

// undo previews or takes back. It never takes back a change that the preview did not count.
func (p *Page) undo(ctx context.Context, r undoRequest) (undoResult, error) {
	if r.ID == "" {
		return undoResult{}, errors.New("no change is named")
	}
	if p.NoUndo != nil {
		return undoResult{}, fmt.Errorf("%w\nMend that, and run “termux-mcp page” again", p.NoUndo)
	}
	var result undoResult
	options := fileops.UndoOptions{ChangeID: r.ID, DryRun: r.DryRun, Force: r.Force}
	if r.Since {
		options.ChangeID, options.Since = "", history.Since{ID: r.ID}
		result.Newest = p.Owner.NewestChange()
	}
	if !r.DryRun && r.Newest != result.Newest {
		return undoResult{Stale: true}, nil
	}
	done, err := p.Owner.Undo(ctx, options)
	switch {
	case errors.Is(err, fileops.ErrChanged) && !r.DryRun && !r.Force:
		return undoResult{Stale: true}, nil
	case err != nil:
		return result, explain(err)
	case done.Already:
		return result, errors.New("this has been undone meanwhile. Activity shows by whom")
	}
	e := done.Effects
	result.Changes, result.Conflict, result.Note = e.Changes, e.Changed.Count+e.Lost.Count > 0, done.Note
	for _, list := range []struct {
		will, did string
		history.Paths
	}{
		{"Changed since", "Had changed since", e.Changed}, {"Cannot come back", "Could not come back", e.Lost},
		{"Comes back as it was", "Came back", e.Restored}, {"Moves back", "Moved back", e.MovedBack},
		{"Goes to the trash", "Went to the trash", e.Removed},
	} {
		g := group{Title: list.did, More: list.Count - len(list.First)}
		if r.DryRun {
			g.Title = list.will
		}
		for _, path := range list.First {
			g.Lines = append(g.Lines, p.short(path))
		}
		if g.Lines != nil {
			result.Groups = append(result.Groups, g)
		}
	}
	return result, nil
}
