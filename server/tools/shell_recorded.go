package tools

import (
	"cmp"
	"fmt"
	"strings"

	"termux-mcp/internal/base/spelling"
	"termux-mcp/internal/base/units"
	"termux-mcp/internal/config"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/internal/recorder"
	"termux-mcp/session"
)

// largeKeptBytes is the size from which a command that was meant to free space is told that it has not.
const largeKeptBytes = 100 << 20

// commandChange is what a command has done to the owner's files.
type commandChange struct {
	ChangeID string `json:"change_id,omitempty" doc:"For undo, if it deleted, replaced or moved any of the owner's files"`
	Deleted  int    `json:"deleted,omitempty" doc:"How many"`
	Replaced int    `json:"replaced,omitempty" doc:"The same"`
	Moved    int    `json:"moved,omitempty" doc:"The same"`

	detail string // for the log
}

func newCommandChange(record session.Record) commandChange {
	r := recorder.ParseResult(record.FileChanges)
	var details []string
	if missed := len(r.Missed) + r.MissedMore; missed > 0 {
		details = append(details, fmt.Sprint(missed, " not kept"))
	}
	if r.Unrecorded != "" {
		details = append(details, "not all recorded")
	}
	if len(r.Dropped) > 0 {
		details = append(details, "dropped for room: "+strings.Join(r.Dropped, " "))
	}
	return commandChange{r.ChangeID, r.Deleted, r.Replaced, r.Moved, strings.Join(details, "; ")}
}

func (c commandChange) logChange(entry *audit.Entry) {
	entry.ChangeID, entry.Detail = c.ChangeID, cmp.Or(c.detail, entry.Detail)
}

// describeUndo is the sentence of run_command's description on what can be taken back.
func (b *Box) describeUndo() string {
	switch {
	case !b.Settings.Toolsets.Has(config.Files) || b.Settings.UndoBytes == 0:
		return ""
	case b.RecordsCommands:
		return " undo takes back what it deletes, overwrites or moves."
	}
	return " It has no undo: for the user's files use delete_path and move_path."
}

// noteRecording says where an undo of the command would fall short.
func (b *Box) noteRecording(e *extras, record session.Record) {
	r := recorder.ParseResult(record.FileChanges)
	if record.NoKeeper && b.RecordsCommands {
		r.Unrecorded = "it ran unrecorded, as no keeper process could be started"
	}
	if r.Unrecorded != "" {
		e.note("undo cannot take back all of this command: %s.", r.Unrecorded)
	}
	var missed []string
	for i, miss := range r.Missed {
		text := spelling.Line(string(miss.Path))
		if i == len(r.Missed)-1 || r.Missed[i+1].Why != miss.Why {
			text += " (" + miss.Why + ")"
		}
		missed = append(missed, text)
	}
	if r.MissedMore > 0 {
		missed = append(missed, fmt.Sprint("and ", r.MissedMore, " more"))
	}
	if len(missed) > 0 {
		e.note("Not kept for undo: %s.", strings.Join(missed, ", "))
	}
	if len(r.Dropped) > 0 {
		e.note("For lack of room, these changes were dropped and cannot be undone: %s.", strings.Join(r.Dropped, ", "))
	}
	if r.Refused {
		e.note("A command cannot change the trash or the undo history; `termux-mcp trash empty` frees their space.")
	}
	if r.Bytes >= largeKeptBytes {
		e.note("%s is kept for undo, so that space is not free yet. `termux-mcp trash empty` frees it for good; ask the user first.", units.Size(r.Bytes))
	}
}
