package tools

import (
	"context"
	"fmt"

	"termux-mcp/fileops/picture"
)

// attachPicture adds an image file to a result, in a size that models take.
func (b *Box) attachPicture(ctx context.Context, path string, to *extras) (binaryFields, error) {
	f, err := b.files(ctx).Open(path)
	if err != nil {
		return binaryFields{}, err
	}
	defer f.Close()
	image, err := picture.Load(ctx, f)
	if err != nil {
		return binaryFields{}, fmt.Errorf("cannot show %s: %w", path, err)
	}
	if to.image = &image; image.Width != image.OriginalWidth || image.Height != image.OriginalHeight {
		to.note("Scaled down from %dx%d.", image.OriginalWidth, image.OriginalHeight)
	}
	if image.Animated {
		to.note("This is the first frame of an animation.")
	}
	return binaryFields{image.MIME, image.Width, image.Height}, nil
}
