package tools

import (
	"context"
	"io/fs"
	"syscall"

	"termux-mcp/fileops"
	"termux-mcp/internal/document"
	"termux-mcp/internal/policy"
)

// files is the engine as the caller may use it.
func (b *Box) files(ctx context.Context) *fileops.Engine {
	return b.Files.For(clientOf(ctx).Name, b.view(ctx))
}

// documents is shared by all callers. It reaches only the open files that it is handed.
func (b *Box) documents() *document.Reader {
	b.documentsOnce.Do(func() { b.documentReader = &document.Reader{Spawner: b.Spawner, TempDir: b.Host.Tmp} })
	return b.documentReader
}

func (b *Box) fileSteps(client policy.Client) []nextStep {
	deleteForGood := "Pass permanent=true to delete it for good."
	if client.Scoped() {
		deleteForGood = "This token deletes only into the trash, so ask the user to delete it."
	}
	return []nextStep{
		{fileops.ErrExists, "Pass overwrite=true to replace it."},
		{fileops.ErrCannotKeep, "Nothing was deleted. " + deleteForGood},
		{fileops.ErrChanged, "Pass force=true to undo all the same; what is there now is then kept."},
		{fileops.ErrNotEmpty, "Pass recursive=true to delete it with all it holds."},
		{fs.ErrExist, "Choose another destination."},
		{fileops.ErrIsFolder, "Name a file in it. list_dir shows them."},
		{fileops.ErrNoChange, "undo with no argument lists the changes that can be undone."},
		{fileops.ErrUndoOff, "Only the user can turn it on, with MCP_UNDO_BYTES."},
		{document.ErrEncrypted, "Ask the user for a copy without the password."},
		{document.ErrDamaged, "If it is still being saved, try again later; else ask the user for another copy."},
		{document.ErrLimit, "Ask the user for a smaller part of it."},
		{fs.ErrNotExist, "Check the path. list_dir shows what a folder holds."},
		{fs.ErrPermission, "Use another path, or ask the user to allow it."},
		{syscall.ENOSPC, "Free some space, or ask the user to, and try again."},
	}
}
