// Package picture turns an image file into one that a model accepts: valid, upright and small.
//
// Deprecated: The work is done by an internal package. These names remain for programs that import them.
package picture

import (
	"context"
	"io"

	"termux-mcp/internal/picture"
)

// ErrNotImage says that the content is of none of the formats, whatever the file is called.
var ErrNotImage = picture.ErrNotImage

// Image is an encoded picture of at most 1568 pixels a side and 1 MB in base64.
type Image picture.Image

// Options adjust LoadWith.
type Options picture.Options

// Load reads r from its start. A file that already fits is decoded as a check and returned unchanged.
func Load(ctx context.Context, r io.ReadSeeker) (Image, error) { return LoadWith(ctx, r, Options{}) }

// LoadWith is Load with options.
func LoadWith(ctx context.Context, r io.ReadSeeker, options Options) (Image, error) {
	img, err := picture.LoadWith(ctx, r, picture.Options(options))
	return Image(img), err
}
