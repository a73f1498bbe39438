package picture

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"slices"
	"strings"
	"testing"
)

// fromCamera adds to a JPEG the EXIF data that a camera writes.
func fromCamera(photo []byte, o uint16, taken, zone string, thumbnail []byte) []byte {
	const ascii, short, long = 2, 3, 4
	const second, camera, texts = 38, 68, 98 // offsets, as each directory has two entries
	exif := []byte(exifPrefix + "II*\x00\x08\x00\x00\x00")
	directory := func(next uint32, entries ...[3]uint32) {
		exif = append(exif, byte(len(entries)), 0)
		for _, e := range entries {
			exif, _ = binary.Append(exif, binary.LittleEndian, []uint32{e[0] | e[1]<<16, 1, e[2]})
		}
		exif = binary.LittleEndian.AppendUint32(exif, next)
	}
	directory(second, [3]uint32{orientationTag, short, uint32(o)}, [3]uint32{cameraDirectoryTag, long, camera})
	directory(0, [3]uint32{thumbnailTag, long, uint32(texts + len(taken+zone) + 2)}, [3]uint32{thumbnailLengthTag, long, uint32(len(thumbnail))})
	directory(0, [3]uint32{takenTag, ascii, texts}, [3]uint32{takenZoneTag, ascii, uint32(texts + len(taken) + 1)})
	exif = slices.Concat(exif, []byte(taken+"\x00"+zone+"\x00"), thumbnail)
	return slices.Concat(photo[:2], appendSegment(nil, app1, exif), photo[2:])
}

func thumbnail(t *testing.T, data []byte, side int) (Image, image.Image) {
	t.Helper()
	img, err := Thumbnail(t.Context(), bytes.NewReader(data), side, nil)
	must(t, err)
	if img.MIME != "image/jpeg" || max(img.Width, img.Height) > side {
		t.Fatalf("%s of %dx%d", img.MIME, img.Width, img.Height)
	}
	return img, valid(t, img)
}

func TestTakenIsTheCamerasClock(t *testing.T) {
	for _, c := range [][3]string{
		{"2024:07:14 18:03:22", "+02:00", "2024-07-14T18:03:22+02:00"},
		{"2024:07:14 18:03:22", "   :  ", "2024-07-14T18:03:22"},
		{"0000:00:00 00:00:00", "+02:00", ""},
		{"", "", ""},
	} {
		data := fromCamera(fixture(t, "444.jpg"), 1, c[0], c[1], nil)
		whole, _ := load(t, data)
		if small, _ := thumbnail(t, data, 64); whole.Taken != c[2] || small.Taken != c[2] {
			t.Errorf("%q gave %q and %q", c, whole.Taken, small.Taken)
		}
	}
}

func TestTheCamerasThumbnailIsUsedOnlyWhereItFits(t *testing.T) {
	photo := asJPEG(t, image.NewGray(image.Rect(0, 0, 400, 300)))
	black := color.RGBA{A: 255}
	for name, c := range map[string]struct {
		embedded []byte
		side     int
		want     []color.RGBA
	}{
		"of the photo's shape": {asJPEG(t, quarters(160, 120)), 250, []color.RGBA{blue, red, white, green}},
		"left from an edit":    {asJPEG(t, quarters(120, 160)), 250, []color.RGBA{black}},
		"too small":            {asJPEG(t, quarters(160, 120)), 300, []color.RGBA{black}},
		"damaged":              {asJPEG(t, quarters(160, 120))[:700], 250, []color.RGBA{black}},
	} {
		img, pixels := thumbnail(t, fromCamera(photo, 6, "", "", c.embedded), c.side)
		expectQuarters(t, name, pixels, c.want...)
		if img.Width >= img.Height || img.OriginalWidth != 300 {
			t.Errorf("%s: %dx%d from a width of %d", name, img.Width, img.Height, img.OriginalWidth)
		}
	}
}

func TestBlockAveragesAgreeWithTheDecoder(t *testing.T) {
	for name := range strings.FieldsSeq("restart 411 422 440 444 gray") {
		f, err := open(t.Context(), bytes.NewReader(fixture(t, name+".jpg")))
		must(t, err)
		src, err := inspect(f)
		must(t, err)
		small, err := src.bands.averages(f.from(src.bands.scanStart))
		must(t, err)
		whole, err := jpeg.Decode(f.from(0))
		must(t, err)
		for _, block := range []image.Point{{0, 0}, {8, 1}, {1, 5}, {8, 5}} { // inside each quarter
			got := color.RGBAModel.Convert(small.At(block.X, block.Y)).(color.RGBA)
			if want := color.RGBAModel.Convert(whole.At(8*block.X+4, 8*block.Y+4)).(color.RGBA); !near(got, want) {
				t.Errorf("%s: block %v is %v, want %v", name, block, got, want)
			}
		}
	}
	img, pixels := thumbnail(t, oriented(asJPEG(t, quarters(700, 500)), 8), 80)
	expectQuarters(t, "from averages", pixels, green, white, red, blue)
	if img.Height != 80 || img.OriginalHeight != 700 {
		t.Errorf("a height of %d from %d", img.Height, img.OriginalHeight)
	}
}

func TestASheetHasEachPictureUnderItsNumber(t *testing.T) {
	busy, err := Shrink(t.Context(), bytes.NewReader(asJPEG(t, noise(CellSide, CellSide))), CellSide, nil)
	must(t, err)
	cells := make([]Cell, SheetPictures)
	for i := range cells {
		cells[i] = Cell{Number: 101 + i, Picture: busy}
	}
	cells[0].Picture = nil
	cells[7].Picture, err = Shrink(t.Context(), bytes.NewReader(oriented(asPNG(t, quarters(300, 300)), 3)), CellSide, nil)
	must(t, err)
	img, err := Sheet(cells)
	must(t, err)
	sheet := valid(t, img)
	if len(img.Data) > maxSheetBytes {
		t.Errorf("%d bytes", len(img.Data))
	}
	corner := image.Pt(2*gap+CellSide, 2*gap+CellSide+labelHeight) // of the second cell in the second row
	cell := image.NewRGBA(image.Rect(0, 0, CellSide, CellSide))
	draw.Draw(cell, cell.Rect, sheet, corner.Add(image.Pt(0, labelHeight)), draw.Src)
	expectQuarters(t, "the eighth cell", cell, white, blue, green, red)
	label := drawLabel("108")
	for i, want := range label.Pix {
		at := corner.Add(image.Pt(i%label.Stride, i/label.Stride).Mul(labelZoom))
		if got := color.GrayModel.Convert(sheet.At(at.X, at.Y)).(color.Gray); got.Y > 127 != (want > 127) {
			t.Fatalf("the number differs at %v", at)
		}
	}
}
