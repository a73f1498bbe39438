package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"termux-mcp/internal/base/confine"
	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/base/spelling"
)

// view is the file system as the caller may see it.
func (b *Box) view(ctx context.Context) *confine.View {
	client := clientOf(ctx)
	if !client.Scoped() {
		return nil
	}
	return confine.New(client.Folders, b.Private, client.ReadOnly)
}

// startDir is where the caller's relative paths start, and the path that it means by giving none.
func (b *Box) startDir(ctx context.Context) string {
	if client := clientOf(ctx); client.Scoped() {
		return client.Folders[0]
	}
	return cmp.Or(callerOf(ctx).dir, b.Settings.Cwd)
}

// A resolver turns each path in one call's arguments into the absolute path that was meant.
type resolver struct {
	box      *Box
	base     string
	view     func() *confine.View
	finder   func() *spelling.Finder
	previous struct{ spelled, meant string }
	// otherForm holds the paths that matched the given name only after Unicode normalization.
	otherForm map[string]bool
}

func (b *Box) resolver(ctx context.Context) *resolver {
	view := sync.OnceValue(func() *confine.View { return b.view(ctx) })
	finder := sync.OnceValue(func() *spelling.Finder { return spelling.NewFinder(ctx, view()) })
	return &resolver{box: b, base: b.startDir(ctx), view: view, finder: finder, otherForm: map[string]bool{}}
}

func (r *resolver) resolve(given string) (string, error) {
	spelled, err := r.box.absolute(r.base, given)
	if err != nil {
		return "", err
	}
	spelled = clean(r.view, spelled)
	meant := spelled
	if !spelling.Plain(spelled) {
		meant = r.finder().Meant(spelled)
	}
	// Two spellings of one name in a row are a move from one to the other, as from NFD to NFC.
	if meant == r.previous.meant && spelled != r.previous.spelled {
		meant = spelled
	}
	if name, found := filepath.Base(spelled), filepath.Base(meant); name != found && norm.NFC.String(name) == norm.NFC.String(found) {
		r.otherForm[meant] = true
	}
	r.previous.spelled, r.previous.meant = spelled, meant
	return meant, nil
}

// ExactPath is the path in a URL of /files/, which may be spelled as a reply showed it. No similar name is tried,
// since a program that copies a folder may bring two names that differ only in their Unicode form.
func (b *Box) ExactPath(ctx context.Context, shown string) string {
	if !strings.Contains(shown, `\x`) {
		return shown
	}
	return spelling.NewFinder(ctx, b.view(ctx)).Unshown(shown)
}

var urlScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)

// absolute expands a leading ~, variable or file: URL, and joins a relative path to base. It looks at no file.
func (b *Box) absolute(base, given string) (string, error) {
	given = spelling.UnquoteAbsolute(given)
	if scheme, rest, _ := strings.Cut(given, ":/"); strings.EqualFold(scheme, "file") && rest != "" {
		var err error
		given, err = pathOfURL("/" + rest)
		if err != nil {
			return "", err
		}
	}
	switch {
	case strings.TrimSpace(given) == "":
		return "", errors.New("is empty")
	case strings.ContainsRune(given, 0):
		return "", errors.New("holds a NUL byte")
	case strings.Contains(given, "://") && urlScheme.MatchString(given):
		return "", fmt.Errorf("is a %.20s URL, but must be the path of a file on this device", urlScheme.FindString(given))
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
		return given, nil
	default:
		return base + "/" + given, nil
	}
	if !filepath.IsAbs(root) {
		return "", fmt.Errorf("starts with %s, which is not set here", first)
	}
	return root + given[len(first):], nil
}

// pathOfURL takes what follows "file:". It is not url.Parse, as a model leaves # ? and a lone % in a name unescaped.
func pathOfURL(rest string) (string, error) {
	if hosted, ok := strings.CutPrefix(rest, "//"); ok {
		host, below, _ := strings.Cut(hosted, "/")
		switch strings.ToLower(host) {
		case "", "localhost":
			rest = "/" + below
		case "~":
			rest = hosted
		default:
			return "", fmt.Errorf("is a URL on the host %.40q; one for this device starts with file:///", host)
		}
	}
	if decoded, err := url.PathUnescape(rest); err == nil {
		return decoded, nil
	}
	return rest, nil
}

// clean tidies an absolute path. It keeps a trailing slash, which says "a folder".
func clean(view func() *confine.View, full string) string {
	folder := strings.HasSuffix(full, "/")
	// After a symlink, .. is the parent of its target, which cleaning the text would get wrong.
	if i := strings.LastIndex(full+"/", "/../"); i >= 0 {
		parent, err := view().Resolve(full[:i+3])
		if err != nil {
			return full // whatever opens it follows the same links, and gives the reason
		}
		full = parent + "/" + full[i+3:]
	}
	full = filepath.Clean(full)
	if folder && full != "/" {
		full += "/"
	}
	return full
}

// relative gives a name in the starting folder a "./" where it would be taken for something else, as "~" would.
func (b *Box) relative(name string) string {
	if full, _ := b.absolute(".", name); full != "./"+name {
		return "./" + name
	}
	return name
}

// or returns the path, or fallback if none was given.
func (p path) or(fallback string) string { return cmp.Or(string(p), fallback) }

// list returns the path, if one was given.
func (p path) list() []string {
	if p == "" {
		return nil
	}
	return []string{string(p)}
}

type pathArg struct {
	Path path `arg:"path" ref:"Absolute, from the starting folder, from ~, or a file:// URL"`
}
