package transfer

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"termux-mcp/internal/base/filesync"
)

// list reads the source. It trusts no name: each must be one step below a folder that was listed before it.
func (j *job) list(ctx context.Context) error {
	err := j.retry(ctx, func() error {
		j.items = nil
		return j.from.List(j.Exclude, func(e filesync.Entry) error {
			if len(j.items) == filesync.MaxEntries {
				return filesync.ErrTooMany
			}
			e.Have, e.Twin = filesync.Partial{}, ""
			j.items = append(j.items, &item{Entry: e})
			return ctx.Err()
		})
	})
	switch {
	case err != nil:
		return err
	case len(j.items) == 0 || j.items[0].Name != filesync.Root:
		return errors.New("the list of files lacks its root")
	case j.items[0].Problem != "":
		return errors.New(j.items[0].Problem)
	case j.items[0].Kind != filesync.File && !j.isFolder():
		return fmt.Errorf("%s is neither a file nor a folder", j.source)
	}
	j.byName = map[filesync.Name]*item{filesync.Root: j.items[0]}
	firstSpelling := map[string]*item{}
	for _, it := range j.items[1:] {
		parent := j.byName[it.Name.Parent()]
		switch {
		case !it.Name.Valid() || j.byName[it.Name] != nil || parent == nil || parent.Kind != filesync.Folder:
			j.fail(it, "that name does not lie below the source")
			continue
		case it.Problem != "":
			j.fail(it, it.Problem)
		case it.Kind != filesync.File && it.Kind != filesync.Folder:
			it.state = skipped
			j.Warn(fmt.Errorf("%s: left out, as it is a %s", it.Name, filesync.Special))
		default:
			if first := firstSpelling[fold(it.Name)]; first != nil {
				it.Twin, first.Twin = first.Name, it.Name
			} else {
				firstSpelling[fold(it.Name)] = it
			}
		}
		j.byName[it.Name] = it
	}
	return nil
}

// fold is the same for two names in one folder that some file system cannot tell apart: by letter case, by Unicode's
// forms or, on Windows and FAT, by the dots and spaces at their end.
func fold(name filesync.Name) string {
	folder, base := path.Split(string(name))
	return folder + strings.ToLower(strings.ToUpper(norm.NFC.String(strings.TrimRight(base, ". "))))
}

// plan asks the destination about each item that is not done or skipped, and returns those to copy in this round.
func (j *job) plan() (toCopy []*item, err error) {
	pending := slices.DeleteFunc(slices.Clone(j.items), func(it *item) bool { return it.state >= done })
	// Of two names that fold alike, only one goes in a round. The destination can then say whether the other is the same file to it.
	inRound, waiting := map[string]bool{}, map[*item]bool{}
	for batch := range slices.Chunk(pending, filesync.Batch) {
		entries := make([]filesync.Entry, len(batch))
		for i, it := range batch {
			entries[i] = it.Entry
		}
		found, err := j.to.Look(entries)
		if err != nil {
			return nil, err
		}
		for i, it := range batch {
			switch parent := j.byName[it.Name.Parent()]; {
			case parent.state == skipped:
				it.state = skipped
			case waiting[parent] || it.Twin != "" && inRound[fold(it.Name)]:
				waiting[it] = true
			case !j.compare(it, found[i]):
			case j.Preview != nil:
				if it.Kind == filesync.File {
					j.Preview(path.Join(j.destination, string(it.Name)), it.effect)
				}
				j.markDone(it)
			default:
				toCopy = append(toCopy, it)
				if it.Twin != "" {
					inRound[fold(it.Name)] = true
				}
			}
		}
	}
	j.updateProgress()
	if j.remember != "" && j.isFolder() && len(toCopy) > 0 && toCopy[0] == j.items[0] {
		err, j.remember = j.CopyList.add(j.remember), ""
	}
	return toCopy, err
}

// compare reports whether an item must be copied, given what has its name at the destination. If not, it is done or has failed.
func (j *job) compare(it *item, there filesync.Entry) bool {
	switch {
	case there.Problem != "":
		j.fail(it, there.Problem)
		return false
	case there.Kind == filesync.Missing:
		it.effect = Adds
	case there.Kind != it.Kind: // This also keeps a link at the destination from leading anywhere.
		j.fail(it, fmt.Sprintf("%s is a %s, so it was left alone", path.Join(j.destination, string(it.Name)), there.Kind))
		return false
	case it.Kind == filesync.Folder || it.Same(there.Version):
		j.markDone(it)
		return false
	case it.Older(there.Version):
		it.effect = ReplacesNewer
	default:
		it.effect = Replaces
	}
	it.state, it.Have = wanted, there.Have
	return true
}
