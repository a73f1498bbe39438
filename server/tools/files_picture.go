package tools

import (
	"context"
	"errors"
	"fmt"
	"image"
	"os"
	"slices"

	"termux-mcp/internal/document"
	"termux-mcp/internal/picture"
)

// maxCropNumber is above any image's size, and keeps sums from overflowing.
const maxCropNumber = 1 << 29

// cropOf reads [x, y, width, height]. Nothing, or zeros from a model that fills in every argument, is the whole image.
func cropOf(crop []int) (image.Rectangle, error) {
	switch {
	case !slices.ContainsFunc(crop, func(n int) bool { return n != 0 }):
		return image.Rectangle{}, nil
	case len(crop) != 4 || crop[2] <= 0 || crop[3] <= 0:
		return image.Rectangle{}, errors.New("crop must be four numbers, [x, y, width, height], with a width and height above 0")
	case slices.Min(crop) < 0 || slices.Max(crop) > maxCropNumber:
		return image.Rectangle{}, fmt.Errorf("the crop %v lies outside the image; x and y count from 0 at the top left", crop)
	}
	return image.Rect(crop[0], crop[1], crop[0]+crop[2], crop[1]+crop[3]), nil
}

// openPicture opens an image in a format that package picture reads. A PDF's page, HEIC and AVIF are converted first.
func (b *Box) openPicture(ctx context.Context, path string, page int) (*os.File, error) {
	f, err := b.files(ctx).Open(path)
	if err != nil {
		return nil, err
	}
	converted, err := b.documents().Picture(ctx, f, page)
	if errors.Is(err, document.ErrNotDocument) {
		return f, nil
	}
	_ = f.Close()
	if err != nil {
		return nil, fmt.Errorf("cannot show %s: %w", path, err)
	}
	return converted, nil
}

// attachPicture adds an image, or a PDF's page, to a result in a size that models take. An empty crop is all of it.
func (b *Box) attachPicture(ctx context.Context, path string, page int, crop image.Rectangle, to *extras) (binaryFields, error) {
	f, err := b.openPicture(ctx, path, page)
	if err != nil {
		return binaryFields{}, err
	}
	defer f.Close()
	shown, err := picture.LoadWith(ctx, f, picture.Options{Crop: crop, Reserve: b.Budget.Work.Take})
	if err != nil {
		return binaryFields{}, fmt.Errorf("cannot show %s: %w", path, err)
	}
	to.image = &shown
	part := image.Pt(shown.OriginalWidth, shown.OriginalHeight)
	if !crop.Empty() {
		part = crop.Size()
	}
	switch {
	case part == image.Pt(shown.Width, shown.Height):
	case crop.Empty():
		to.note("Scaled down from %dx%d.", part.X, part.Y)
	default:
		to.note("Scaled down from %dx%d, a crop of %dx%d.", part.X, part.Y, shown.OriginalWidth, shown.OriginalHeight)
	}
	if max(part.X, part.Y) >= 2*max(shown.Width, shown.Height) {
		to.note("For detail, pass read_file a crop: [x, y, width, height].")
	}
	if shown.Animated {
		to.note("This is the first frame of an animation.")
	}
	if shown.Pages {
		to.note("This is the first of several pages.")
	}
	return binaryFields{shown.MIME, shown.Width, shown.Height, shown.Taken}, nil
}
