package tools

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"termux-mcp/internal/base/spelling"
	"termux-mcp/internal/policy"
)

// maxCheckedNames is how many of a call's paths are looked at for a remark on their names.
const maxCheckedNames = 8

// runWithNames runs a tool, and then handles the file names in its reply: a missing path gets a suggestion,
// a doubtful new name gets a remark, and each name is spelled so that it can be sent back.
func (b *Box) runWithNames(ctx context.Context, t tool, args arguments, access policy.Access, otherForm map[string]bool) (reflect.Value, error) {
	var newParts []string                           // the first name in each written path that does not exist yet
	if len(access.Writes) > 0 && t.name != "undo" { // what an undo brings back had its name before
		finder := spelling.NewFinder(ctx, b.view(ctx))
		for _, written := range access.Writes[:min(len(access.Writes), maxCheckedNames)] {
			newParts = append(newParts, finder.FirstMissing(written))
		}
	}
	result, err := t.run(ctx, b, args)
	if err != nil {
		return result, shownError{b.withSuggestion(ctx, access, err)}
	}
	shown := reflect.New(result.Type())
	shown.Elem().Set(result)
	if e, ok := shown.Interface().(interface{ extra() *extras }); ok {
		for i, first := range newParts {
			remark := b.remarkOnName(ctx, first, access.Writes[i])
			if otherForm[access.Writes[i]] {
				remark = "This changed the existing " + spelling.Word(filepath.Base(access.Writes[i])) +
					", whose name is the one given in another Unicode form."
			}
			if remark != "" {
				e.extra().note("%s", remark)
				break
			}
		}
		e.extra().Note = spelling.Readable(e.extra().Note)
	}
	showNames(shown.Elem(), false)
	return shown.Elem(), nil
}

// shownError keeps the bytes of a name that JSON would replace.
type shownError struct{ error }

func (e shownError) Error() string { return spelling.Readable(e.error.Error()) }
func (e shownError) Unwrap() error { return e.error }

// nameFields are the fields of results that hold a file's name or path.
var nameFields = []string{"path", "paths", "name", "target", "from", "to", "source", "destination", "cwd"}

// showNames escapes, in place, each name in a result that could not be sent back as it is.
func showNames(v reflect.Value, isName bool) {
	switch v.Kind() {
	case reflect.String:
		if isName && !spelling.Plain(v.String()) {
			v.SetString(spelling.Show(v.String()))
		}
	case reflect.Pointer:
		showNames(v.Elem(), isName)
	case reflect.Slice:
		if isName || v.Type().Elem().Kind() == reflect.Struct {
			for i := range v.Len() {
				showNames(v.Index(i), isName)
			}
		}
	case reflect.Struct:
		for _, field := range tagged(v.Type(), "json") {
			showNames(v.FieldByIndex(field.Index), slices.Contains(nameFields, field.Name))
		}
	}
}

// withSuggestion adds to "no such file" what the first missing path nearly names.
func (b *Box) withSuggestion(ctx context.Context, access policy.Access, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	finder := spelling.NewFinder(ctx, b.view(ctx))
	for _, given := range append(access.Paths(), access.Dir) {
		if finder.FirstMissing(given) == "" {
			continue
		}
		near := finder.Suggest(given)
		if len(near) == 0 {
			near = finder.Suggest(b.inStorage(given))
		}
		if len(near) == 0 {
			return err
		}
		for i := range near {
			near[i] = spelling.Word(spelling.Show(near[i]))
		}
		// Not wrapped, so that Explain adds no advice to look for the path.
		return errors.New(withNext(err, "Did you mean "+strings.Join(near, " or ")+"?").Error())
	}
	return err
}

// remarkOnName warns of a flaw or a likely typo in a path that was just made. first is its first part that is new.
func (b *Box) remarkOnName(ctx context.Context, first, written string) string {
	if first == "" {
		return ""
	}
	for name := range strings.SplitSeq(filepath.Base(first)+strings.TrimPrefix(written, first), "/") {
		if flaw := spelling.Flaw(name); flaw != "" {
			return "The new name " + spelling.Quote(spelling.Show(name)) + " " + flaw + "; if that was not meant, rename it."
		}
	}
	finder := spelling.NewFinder(ctx, b.view(ctx))
	similar := finder.Lookalike(first)
	if similar == "" && first != filepath.Clean(written) {
		similar = finder.Lookalike(b.inStorage(first))
	}
	if similar == "" {
		return ""
	}
	return spelling.Word(spelling.Show(filepath.Base(first))) + " is new, and nearly the name of " +
		spelling.Word(spelling.Show(similar)) + " which was already there."
}

// inStorage moves a path from the home to ~/storage, where Termux has what a laptop has in ~/Downloads or ~/Pictures.
// It is empty for any other path.
func (b *Box) inStorage(path string) string {
	below, ok := strings.CutPrefix(path, b.Host.Home+"/")
	if !ok {
		return ""
	}
	return b.Host.Home + "/storage/" + below
}
