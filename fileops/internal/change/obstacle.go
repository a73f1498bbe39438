package change

import (
	"errors"
	"fmt"
	"strings"

	"termux-mcp/fileops/internal/fault"
	"termux-mcp/internal/history"
)

var (
	errDamaged    = fault.Because(fault.ErrNoChange, "what was kept of it is missing or damaged")
	errTaken      = fault.Because(fault.ErrChanged, "it has changed since: something else has that name now")
	errMissing    = fault.Because(fault.ErrChanged, "it has changed since: it was deleted or moved")
	errViaSymlink = fault.Because(fault.ErrChanged, "it has changed since: a folder on the way to it is now a symlink")
	errNotEmpty   = errors.New("it is no longer empty")
	errNoFile     = errors.New("it is no longer a file")
	errNoStart    = errors.New("the text that it was appended to has changed, and an append keeps no copy of that")
)

// An obstacle lists the paths that stand in an undo's way for one kind of reason, with the error of the first.
type obstacle struct {
	history.Paths
	first error
	seen  map[string]bool
}

func (o *obstacle) add(path history.Path, err error) {
	if o.first == nil {
		o.first, o.seen = err, map[string]bool{}
	}
	if !o.seen[string(path)] {
		o.seen[string(path)] = true
		o.Add(string(path))
	}
}

// explain words the first obstacle, and names the paths of the others.
func (o *obstacle) explain() string {
	const named = 10
	text := fault.Cause(o.first)
	if o.Count > 1 {
		text += "; likewise " + strings.Join(o.First[1:min(len(o.First), named)], ", ")
	}
	if o.Count > named {
		text += fmt.Sprintf(" and %d more", o.Count-named)
	}
	return text
}

// verdict refuses a plan that has met obstacles, unless it is forced and can do something.
func (u *inversion) verdict(force bool) error {
	refuse := func(o *obstacle, cause error, advice string) error {
		u.Failed = o.First[0]
		return fault.New(o.explain()+advice, cause)
	}
	switch lost := &u.lost; {
	case lost.Count > 0 && len(u.steps) == 0:
		return refuse(lost, lost.first, "")
	case u.changed.Count > 0 && !force:
		return refuse(&u.changed, u.changed.first, "")
	case lost.Count > 0 && !force:
		return refuse(lost, fault.ErrChanged, "; a forced undo takes back the rest")
	case lost.Count > 0:
		u.Note(fmt.Sprintf("%s could not be taken back, as %s", lost.First[0], lost.explain()))
	}
	return nil
}
