package tools

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/config"
)

// view is the file system as the caller may see it.
func (b *Box) view(ctx context.Context) *confine.View {
	client := clientOf(ctx)
	if !client.Scoped() {
		return nil
	}
	return confine.New(client.Folders, []string{b.Settings.StateDir}, client.ReadOnly)
}

// startDir is where the caller's relative paths start, and the path that it means by giving none.
func (b *Box) startDir(ctx context.Context) string {
	if client := clientOf(ctx); client.Scoped() {
		return client.Folders[0]
	}
	return b.Settings.Cwd
}

// resolver returns what makes the paths in a call's arguments absolute.
func (b *Box) resolver(ctx context.Context, toolset string) func(given string) (string, error) {
	base := b.startDir(ctx)
	if toolset == config.Terminal {
		base = b.currentDir()
	}
	return func(given string) (string, error) { return b.resolve(base, given) }
}

// resolve makes a path absolute. It keeps a trailing slash, which says "a folder".
func (b *Box) resolve(base, given string) (string, error) {
	switch {
	case strings.TrimSpace(given) == "":
		return "", errors.New("is empty")
	case strings.ContainsRune(given, 0):
		return "", errors.New("holds a NUL byte")
	}
	first, _, _ := strings.Cut(given, "/")
	var root string
	switch first {
	case "~", "$HOME", "${HOME}":
		root = b.Host.Home
	case "$TMPDIR", "${TMPDIR}":
		root = b.Host.Tmp
	case "$PREFIX", "${PREFIX}":
		root = proc.Getenv(b.Spawner.Env, "PREFIX")
	case "":
		root = "/"
	default:
		root, first = base+"/", ""
	}
	if !filepath.IsAbs(root) {
		return "", fmt.Errorf("starts with %s, which is not set here", first)
	}
	full := root + given[len(first):]
	// After a symlink, .. is the parent of its target, which cleaning the text would get wrong.
	if i := strings.LastIndex(full+"/", "/../"); i >= 0 {
		if parent, err := filepath.EvalSymlinks(full[:i+3]); err == nil {
			full = parent + "/" + full[i+3:]
		}
	}
	if full = filepath.Clean(full); strings.HasSuffix(given, "/") && full != "/" {
		full += "/"
	}
	return full, nil
}

// or returns the path, or fallback if none was given.
func (p path) or(fallback string) string {
	if p == "" {
		return fallback
	}
	return string(p)
}

// list returns the path, if one was given.
func (p path) list() []string {
	if p == "" {
		return nil
	}
	return []string{string(p)}
}

type pathArg struct {
	Path path `arg:"path"`
}
