package picture

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/color"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
)

func TestACropIsThatPartOfTheUprightImage(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	stored := noise(40, 70)
	for i := 3; i < len(stored.Pix); i += 4 {
		stored.Pix[i] = 255
	}
	for o := range byte(8) {
		data := oriented(asPNG(t, stored), o+1)
		_, upright := load(t, data)
		x, y := rng.IntN(20), rng.IntN(20)
		crop := image.Rect(x, y, x+1+rng.IntN(20), y+1+rng.IntN(20))
		img, err := LoadWith(t.Context(), bytes.NewReader(data), Options{Crop: crop})
		must(t, err)
		part := valid(t, img)
		if part.Bounds().Size() != crop.Size() || img.OriginalWidth != upright.Bounds().Dx() {
			t.Fatalf("orientation %d: %v for %v", o+1, part.Bounds(), crop)
		}
		for i := range crop.Dx() * crop.Dy() {
			at := image.Pt(i%crop.Dx(), i/crop.Dx())
			if color.RGBAModel.Convert(part.At(at.X, at.Y)) != color.RGBAModel.Convert(upright.At(x+at.X, y+at.Y)) {
				t.Fatalf("orientation %d, crop %v: the pixel at %v differs", o+1, crop, at)
			}
		}
	}
}

func TestAPhotoIsCroppedInBandsAndScaled(t *testing.T) {
	photo := asJPEG(t, quarters(3400, 200))
	for crop, want := range map[image.Rectangle][]color.RGBA{
		image.Rect(1600, 50, 1800, 150): {red, green, blue, white}, image.Rect(1710, 110, 3400, 200): {white, white, white, white},
	} {
		img, err := LoadWith(t.Context(), bytes.NewReader(photo), Options{Crop: crop})
		must(t, err)
		expectQuarters(t, crop.String(), valid(t, img), want...)
	}
	_, err := LoadWith(t.Context(), bytes.NewReader(photo), Options{Crop: image.Rect(0, 100, 10, 201)})
	if err == nil || !strings.Contains(err.Error(), "[0, 100, 10, 101]") || !strings.Contains(err.Error(), "3400x200") {
		t.Errorf("a crop outside the image: %v", err)
	}
}

func otherFormats(t testing.TB) map[string][]byte {
	var bitmap, plain, packed bytes.Buffer
	must(t, bmp.Encode(&bitmap, quarters(75, 53)))
	must(t, tiff.Encode(&plain, quarters(75, 53), nil))
	must(t, tiff.Encode(&packed, quarters(75, 53), &tiff.Options{Compression: tiff.Deflate, Predictor: true}))
	return map[string][]byte{"BMP": bitmap.Bytes(), "TIFF": plain.Bytes(), "TIFF, packed": packed.Bytes()}
}

func TestBMPAndTIFFBecomePNG(t *testing.T) {
	for name, data := range otherFormats(t) {
		img, pixels := load(t, data)
		expectQuarters(t, name, pixels, red, green, blue, white)
		_, err := Load(t.Context(), bytes.NewReader(data[:len(data)/2]))
		if img.MIME != "image/png" || img.Pages || err == nil || !strings.Contains(err.Error(), name[:3]) {
			t.Errorf("%s became %s; half of it: %v", name, img.MIME, err)
		}
	}
	// The encoder's tag for the resolution's unit has the value 2, which as an orientation mirrors.
	mirrored := bytes.Replace(otherFormats(t)["TIFF"], []byte("\x28\x01\x03\x00"), []byte("\x12\x01\x03\x00"), 1)
	if got := parseExif(mirrored).orientation; got != 2 {
		t.Errorf("orientation %d", got)
	}
}

func TestDecodingWaitsForMemoryByItsCost(t *testing.T) {
	cost := func(data []byte) (asked int64) {
		held := false
		_, err := LoadWith(t.Context(), bytes.NewReader(data), Options{Reserve: func(_ context.Context, bytes int64) (func(), error) {
			asked, held = bytes, true
			return func() { held = false }, nil
		}})
		if err != nil || held {
			t.Errorf("still held: %v; %v", held, err)
		}
		return asked
	}
	if small, large := cost(fixture(t, "444.jpg")), cost(asPNG(t, quarters(6000, 200))); small > 1<<20 || large < 4*6000*200 {
		t.Errorf("asked for %d and %d bytes", small, large)
	}
	busy := errors.New("busy")
	refuse := func(context.Context, int64) (func(), error) { return nil, busy }
	if _, err := LoadWith(t.Context(), bytes.NewReader(fixture(t, "444.jpg")), Options{Reserve: refuse}); !errors.Is(err, busy) {
		t.Errorf("got %v", err)
	}
}
