//go:build unix

package cli

import "termux-mcp/fileops"

// fileCommands let the owner get files back without an agent.
func fileCommands() []command { return nil }

func (a *app) openFiles(d device) *fileops.Engine {
	return fileops.New(fileops.Options{UndoDir: d.state.Undo(), UndoBytes: int64(d.UndoBytes), LegacyEncoding: string(d.LegacyEncoding)})
}
