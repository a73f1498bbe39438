package picture

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"strconv"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
)

const (
	// SheetPictures is the most that one sheet holds, and CellSide the size of each.
	SheetPictures = 30
	CellSide      = 250
	// SheetMemory is what drawing a full sheet takes.
	SheetMemory = 10 << 20

	sheetColumns  = 6
	gap           = 8
	labelZoom     = 2 // of a font of 7 by 13 pixels
	labelHeight   = 13 * labelZoom
	maxSheetBytes = 360_000 // under 500 KB in base64
)

// Cell is one picture of a sheet. Without a Picture it shows only its number.
type Cell struct {
	Number  int
	Picture *Small
}

// Sheet draws 1 to SheetPictures cells in rows, as a JPEG. Each number stands above its picture, and hides none of it.
func Sheet(cells []Cell) (Image, error) {
	const width, height = CellSide + gap, labelHeight + CellSide + gap
	sheet := image.NewRGBA(image.Rect(0, 0, gap+min(len(cells), sheetColumns)*width, gap+ceilDiv(len(cells), sheetColumns)*height))
	draw.Draw(sheet, sheet.Rect, image.NewUniform(color.Gray{96}), image.Point{}, draw.Src)
	for i, cell := range cells {
		corner := image.Pt(gap+i%sheetColumns*width, gap+i/sheetColumns*height)
		label := drawLabel(strconv.Itoa(cell.Number))
		draw.NearestNeighbor.Scale(sheet, image.Rectangle{Max: label.Rect.Max.Mul(labelZoom)}.Add(corner), label, label.Rect, draw.Src, nil)
		if cell.Picture != nil {
			// A camera's own thumbnail is enlarged to fill the cell. An image that is small itself keeps its size.
			pixels, src := cell.Picture.pixels, cell.Picture.source
			to := image.Rectangle{Max: fit(src.orientation.apply(src.size), CellSide)}.Add(corner).Add(image.Pt(0, labelHeight))
			draw.ApproxBiLinear.Scale(sheet, to, pixels, pixels.Rect, draw.Src, nil)
		}
	}
	var out bytes.Buffer
	for _, quality := range []int{75, 55, 35, 15} {
		out.Reset()
		if err := jpeg.Encode(&out, sheet, &jpeg.Options{Quality: quality}); err != nil {
			return Image{}, err
		}
		if out.Len() <= maxSheetBytes {
			break
		}
	}
	return Image{Data: out.Bytes(), MIME: "image/jpeg", Width: sheet.Rect.Dx(), Height: sheet.Rect.Dy()}, nil
}

// drawLabel writes black on white.
func drawLabel(text string) *image.Gray {
	face := basicfont.Face7x13
	label := image.NewGray(image.Rect(0, 0, face.Advance*len(text)+5, face.Height))
	draw.Draw(label, label.Rect, image.White, image.Point{}, draw.Src)
	(&font.Drawer{Dst: label, Src: image.Black, Face: face, Dot: fixed.P(3, face.Ascent)}).DrawString(text)
	return label
}
