//go:build unix

package page

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"termux-mcp/fileops"
	"termux-mcp/internal/history"
	"termux-mcp/internal/owner"
	pictures "termux-mcp/internal/picture"
)

const (
	maxPictures   = 1000
	maxDiffs      = 20
	maxDiffBytes  = 32 << 10
	maxLines      = 200 // of one group
	thumbnailSide = 256
)

// picture names a photo that a step has displaced.
type picture struct {
	Change string `json:"change"`
	Step   int    `json:"step"`
	Inside string `json:"inside"` // its path within a displaced folder
	Name   string `json:"name"`
}

// group is a list of paths under a heading.
type group struct {
	Title string   `json:"title"`
	Lines []string `json:"lines"`
	More  int      `json:"more"`
}

type fileDiff struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

type change struct {
	Pictures []picture  `json:"pictures"`
	Diffs    []fileDiff `json:"diffs"`
	Groups   []group    `json:"groups"`
}

// explain gives a way on where a change has gone since the screen showed it.
func explain(err error) error {
	if errors.Is(err, history.ErrUnknown) || errors.Is(err, fileops.ErrNoChange) {
		return errors.New("this change is no longer kept, so it cannot be undone. Activity shows those that are")
	}
	return err
}

func (p *Page) change(_ context.Context, r byID) (change, error) {
	record, err := p.Owner.Files().History().Read(r.ID)
	if err != nil && !errors.Is(err, history.ErrUndone) {
		return change{}, explain(err)
	}
	c := change{Pictures: picturesOf(record, maxPictures)}
	groups := map[string]group{}
	for step, diff := range p.Owner.Diffs(record, maxDiffBytes) {
		line, g := p.short(string(step.Path)), groups[step.Kind()]
		if step.From != "" {
			line = p.short(string(step.From)) + " → " + line
		}
		switch hunks := diff.Hunks(); {
		case hunks != "" && len(c.Diffs) < maxDiffs:
			if diff.Cut {
				hunks += fmt.Sprintf("… “termux-mcp diff %s” shows the rest.", record.ID)
			}
			c.Diffs = append(c.Diffs, fileDiff{line, hunks})
		case len(g.Lines) < maxLines:
			g.Lines = append(g.Lines, line)
		default:
			g.More++
		}
		groups[step.Kind()] = g
	}
	for _, kind := range kinds {
		if g := groups[kind.name]; g.Lines != nil {
			c.Groups = append(c.Groups, group{sentence(kind.verb), g.Lines, g.More})
		}
	}
	return c, nil
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// picturesOf finds the photos that a change has displaced, also inside folders, of which it looks at 50 names for each picture wanted.
func picturesOf(record history.Record, most int) (found []picture) {
	names := 50 * most
	for i, step := range record.Steps {
		kept := string(step.Kept)
		if kept == "" || step.Undone {
			continue
		}
		_ = filepath.WalkDir(kept, func(path string, entry fs.DirEntry, err error) error {
			if names--; len(found) >= most || names < 0 {
				return fs.SkipAll
			}
			inside := strings.TrimPrefix(path[len(kept):], "/")
			if name := filepath.Base(filepath.Join(string(step.Path), inside)); err == nil && entry.Type().IsRegular() && isPhoto(name) {
				found = append(found, picture{record.ID, i, inside, name})
			}
			return nil // what cannot be read has no picture
		})
		if len(found) >= most || names < 0 {
			break
		}
	}
	return found
}

// thumbnail answers with no content where there is no picture, which is no error to the browser.
func (p *Page) thumbnail(w http.ResponseWriter, r *http.Request) {
	wanted, ok := decode[picture](w, r)
	if !ok {
		return
	}
	p.decoding.Lock()
	defer p.decoding.Unlock()
	image, err := p.decodePicture(r.Context(), wanted)
	if err != nil {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	w.Header().Set("Content-Type", image.MIME)
	_, _ = w.Write(image.Data) // nobody is left to tell
}

func (p *Page) decodePicture(ctx context.Context, wanted picture) (pictures.Image, error) {
	record, err := p.Owner.Files().History().Read(wanted.Change)
	if err != nil || wanted.Step < 0 || wanted.Step >= len(record.Steps) {
		return pictures.Image{}, fs.ErrNotExist
	}
	kept := string(record.Steps[wanted.Step].Kept)
	var f *os.File
	if wanted.Inside != "" && isFolder(kept) {
		f, err = os.OpenInRoot(kept, wanted.Inside)
	} else {
		f, err = owner.OpenKept(kept)
	}
	if err != nil {
		return pictures.Image{}, err
	}
	defer f.Close()
	if converted, err := p.converter.Picture(ctx, f, 0); err == nil { // HEIC and AVIF need a converter.
		defer converted.Close()
		f = converted
	}
	return pictures.Thumbnail(ctx, f, thumbnailSide, nil)
}
