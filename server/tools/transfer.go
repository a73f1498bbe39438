package tools

import (
	"context"

	"termux-mcp/fileops"
	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/policy/audit"
)

// Transfer takes an upload or a download along the same path as a tool's call. transfer gets the
// engine as the caller may use it, and returns the id of the change that it made, if any.
func (b *Box) Transfer(ctx context.Context, path string, upload bool, transfer func(context.Context, *fileops.Engine) (string, error)) error {
	name, access := "download", policy.Access{Reads: []string{path}}
	if upload {
		name, access = "upload", policy.Access{Writes: []string{path}}
	}
	return b.do(ctx, call{
		name: name, toolset: config.Files, readOnly: !upload,
		decode: func() (policy.Access, error) { return access, nil },
		run: func(ctx context.Context, entry *audit.Entry) (err error) {
			entry.ChangeID, err = transfer(ctx, b.files(ctx))
			return err
		},
	})
}
