package picture

import (
	"bytes"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestBandsGiveTheSamePixelsAsAWholeDecode(t *testing.T) {
	files := map[string][]byte{"noise": asJPEG(t, noise(203, 150)), "one pixel": asJPEG(t, noise(1, 1))}
	for name := range strings.FieldsSeq("restart 411 422 440 444 gray rgb cmyk") {
		files[name] = fixture(t, name+".jpg")
	}
	for name, data := range files {
		whole, err := jpeg.Decode(bytes.NewReader(data))
		must(t, err)
		f, err := open(t.Context(), bytes.NewReader(data))
		must(t, err)
		src, err := inspect(f)
		if err != nil || src.bands == nil {
			t.Fatalf("%s is not banded: %v", name, err)
		}
		top := 0
		must(t, src.bands.decode(f.from(src.bands.scanStart), func(band image.Image, rows int) {
			for y := range rows {
				for x := range src.size.X {
					if band.At(x, y) != whole.At(x, top+y) {
						t.Fatalf("%s differs at %d,%d", name, x, top+y)
					}
				}
			}
			top += rows
		}))
		if top != src.size.Y {
			t.Errorf("%s: %d rows", name, top)
		}
	}
}

// hugeJPEG repeats one row of MCUs, parted by restart markers, so that no huge image is ever held.
func hugeJPEG(t *testing.T, w, h int) []byte {
	strip := claimJPEG(asJPEG(t, quarters(w, 32).SubImage(image.Rect(0, 0, w, 16))), sof0, uint16(w), uint16(h))
	scan := bytes.Index(strip, []byte{0xff, sos})
	data := slices.Concat(strip[:scan], appendSegment(nil, dri, []byte{byte(w / 16 >> 8), byte(w / 16)}), strip[scan:scan+14])
	for row := range ceilDiv(h, 16) {
		data = append(append(data, strip[scan+14:len(strip)-2]...), 0xff, byte(rst0+row%8))
	}
	data[len(data)-1] = eoi
	return data
}

func TestAFiftyMegapixelPhotoLoads(t *testing.T) {
	skipIfShort(t)
	img, pixels := load(t, oriented(hugeJPEG(t, 8160, 6120), 6))
	expectQuarters(t, "photo", pixels, red, red, green, green)
	if img.Width != 1176 || img.Height != 1568 || img.OriginalWidth != 6120 || img.OriginalHeight != 8160 {
		t.Errorf("%dx%d from %dx%d", img.Width, img.Height, img.OriginalWidth, img.OriginalHeight)
	}
}

func TestScalingKeepsAFlatColourAtAnyRatio(t *testing.T) {
	for from := 1; from < 40; from++ {
		for to := 1; to <= from; to++ {
			sc := newScaler(image.Rect(0, 0, from, from), image.Pt(to, to), orientation(to%9))
			sc.add(image.White, from)
			if slices.Min(sc.out.Pix) != 255 {
				t.Fatalf("%d to %d", from, to)
			}
		}
	}
}

func samples(t testing.TB) [][]byte {
	all := [][]byte{animatedGIF(t), oriented(asPNG(t, quarters(9, 9)), 3)}
	all = append(all, fromCamera(fixture(t, "444.jpg"), 6, "2024:07:14 18:03:22", "+02:00", fixture(t, "gray.jpg")))
	entries, err := os.ReadDir("testdata")
	must(t, err)
	for _, e := range entries {
		if !e.IsDir() {
			all = append(all, fixture(t, e.Name()), oriented(fixture(t, e.Name()), 6))
		}
	}
	return all
}

func errorOrValid(t *testing.T, data []byte) {
	if img, err := Load(t.Context(), bytes.NewReader(data)); err == nil {
		valid(t, img)
	}
	if img, err := Thumbnail(t.Context(), bytes.NewReader(data), 8, nil); err == nil {
		valid(t, img)
	}
}

func TestDamageNeverGivesAnInvalidImage(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, sample := range samples(t) {
		for range 5 {
			data := slices.Clone(sample)
			errorOrValid(t, data[:r.IntN(len(data))])
			data[r.IntN(len(data))] ^= 1 << r.IntN(8)
			errorOrValid(t, data)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, sample := range samples(f) {
		f.Add(sample)
	}
	f.Fuzz(errorOrValid)
}
