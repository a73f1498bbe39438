package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"termux-mcp/internal/picture"
)

// maxSheetWorkers leaves a phone's slow cores alone.
const maxSheetWorkers = 4

var pictureExtensions = strings.Fields(".jpg .jpeg .png .gif .webp .bmp .tif .tiff .heic .heif .avif")

func namedAsPicture(name string) bool {
	return slices.Contains(pictureExtensions, strings.ToLower(filepath.Ext(name)))
}

// toSheet turns a page of a listing into a contact sheet of its first pictures. A picture's number is its position in
// the whole listing, so no two sheets share one, and the last number is the next sheet's offset.
func (b *Box) toSheet(ctx context.Context, page *listResult, a listArgs) error {
	var rows []dirEntry
	for i, e := range page.Entries {
		if e.Type == "dir" || !namedAsPicture(e.Name) {
			continue
		}
		if len(rows) == min(cmp.Or(a.Limit, picture.SheetPictures), picture.SheetPictures) {
			page.NextOffset = rows[len(rows)-1].Number
			break
		}
		e.Number = a.Offset + i + 1
		rows = append(rows, e)
	}
	cells, failures := make([]picture.Cell, len(rows)), make([]error, len(rows))
	var workers errgroup.Group
	workers.SetLimit(min(runtime.GOMAXPROCS(0), maxSheetWorkers))
	for i, row := range rows {
		workers.Go(func() error {
			cells[i].Number = row.Number
			cells[i].Picture, failures[i] = b.shrink(ctx, page.Path+"/"+row.Name)
			if failures[i] != nil && ctx.Err() != nil {
				failures[i] = errNoTime
			}
			return nil
		})
	}
	_ = workers.Wait()
	// What there was no time for goes to the next sheet. The first stays, so that paging always moves on.
	if late := slices.Index(failures, errNoTime); late >= 0 && len(rows) > 1 {
		late = max(late, 1)
		rows, cells, failures, page.NextOffset = rows[:late], cells[:late], failures[:late], rows[late-1].Number
	}
	if others := cmp.Or(page.NextOffset, a.Offset+page.Count) - a.Offset - len(rows); others > 0 {
		page.note("Entries that are no pictures, such as videos or folders, are listed only without thumbnails: %d here.", others)
	}
	page.Entries, page.Count = append([]dirEntry{}, rows...), len(rows)
	return b.drawSheet(context.WithoutCancel(ctx), page, cells, failures)
}

var errNoTime = errors.New("it took longer than MCP_WAIT")

// shrink recovers from a decoder's panic, as the call's own recovery does not reach this goroutine.
func (b *Box) shrink(ctx context.Context, path string) (small *picture.Small, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its decoder failed (%v)", cause)
		}
	}()
	f, err := b.openPicture(ctx, path, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return picture.Shrink(ctx, f, picture.CellSide, b.Budget.Work.Take)
}

func (b *Box) drawSheet(ctx context.Context, page *listResult, cells []picture.Cell, failures []error) error {
	var blank []int
	for i, cell := range cells {
		if cell.Picture == nil {
			blank = append(blank, cell.Number)
		} else {
			page.Entries[i].Taken = cell.Picture.Taken()
		}
	}
	if len(blank) > 0 {
		page.note("Not shown: %s. The reason for the first: %v.", strings.Trim(fmt.Sprint(blank), "[]"), cmp.Or(failures...))
	}
	if len(cells) == 0 {
		return nil
	}
	release, err := b.Budget.Work.Take(ctx, picture.SheetMemory)
	defer release()
	if err != nil {
		return err
	}
	sheet, err := picture.Sheet(cells)
	page.image = &sheet
	return err
}
