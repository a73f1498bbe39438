package tools

import (
	"context"
	"fmt"
	"io"
	"io/fs"

	"termux-mcp/internal/base/filesync"
	"termux-mcp/internal/base/spelling"
	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
)

// Sync serves a push or a pull as one call, so that it is one line in the log and one change, however often the laptop
// has to connect again. It calls accept for the connection unless it refuses, and returns when it has finished with it.
// It is for this program's own server: its types are not public.
func (b *Box) Sync(ctx context.Context, r filesync.Request, pushes *filesync.Pushes, accept func() (io.ReadWriteCloser, error)) error {
	root, client, writes := b.syncRoot(ctx, r), clientOf(ctx), r.Writes()
	key := fmt.Sprintf("%q %q %q %q", client.Name, client.Folders, root, r.From)
	rules := policy.Policy{Locked: b.Locked}
	allowed := func() error { return rules.Admit(client, config.Files, !writes) }
	if writes && allowed() == nil {
		if found, err := pushes.Resume(key, accept); found {
			return err
		}
	}
	c, access := call{name: "pull", toolset: config.Files, readOnly: !writes}, policy.Access{Reads: []string{root}}
	if r.Push {
		c.name = "push"
	}
	if r.DryRun {
		access.Detail = "dry run"
	} else if writes {
		access = policy.Access{Writes: []string{root}}
	}
	c.decode = func() (policy.Access, error) { return access, nil }
	c.run = func(ctx context.Context, entry *audit.Entry) error {
		conn, err := accept()
		if err != nil {
			return err
		}
		end := b.files(ctx).SyncEnd(ctx, root, r)
		defer end.Close()
		server := &filesync.Server{End: end, Root: spelling.Show(root), Allowed: allowed, Hint: b.Host.Hint}
		if writes {
			err = pushes.Serve(ctx, key, server, conn)
		} else {
			b.Audit.Started(*entry) // It may read for hours.
			err = server.Serve(ctx, conn)
		}
		entry.ChangeID, _ = end.Finish() // It cannot fail on this side.
		if filesync.IsBroken(err) && allowed() == nil {
			entry.Outcome, err = "connection lost", nil
		} else if server.Failed {
			entry.Outcome = "error"
		}
		return err
	}
	return b.do(ctx, c)
}

// syncRoot is the path that a request means. The client learns nothing of it before the call is admitted.
func (b *Box) syncRoot(ctx context.Context, r filesync.Request) string {
	starts := map[string]string{"~": b.Host.Home, ".": b.startDir(ctx)}
	root, _ := r.Locate( // Neither function fails in a way that Locate passes on.
		func(start string) (string, error) { return starts[start], nil },
		func(path string) (filesync.Entry, error) {
			info, err := b.view(ctx).Stat(b.ExactPath(ctx, path))
			if err != nil {
				return filesync.Entry{}, fs.ErrNotExist // for this client
			}
			return filesync.Describe(filesync.Root, info), nil
		})
	return b.ExactPath(ctx, root)
}
