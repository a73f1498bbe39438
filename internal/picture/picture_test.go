package picture

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The files in testdata show quarters of these colours at 75x53, written by libjpeg-turbo and libwebp.
var (
	red, green  = color.RGBA{255, 0, 0, 255}, color.RGBA{0, 255, 0, 255}
	blue, white = color.RGBA{0, 0, 255, 255}, color.RGBA{255, 255, 255, 255}
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return data
}

func quarters(w, h int) *image.RGBA {
	img := image.NewRGBA(image.Rect(0, 0, w, h))
	for i, c := range []color.RGBA{red, green, blue, white} {
		draw.Draw(img, image.Rect(i%2*w/2, i/2*h/2, w, h), image.NewUniform(c), image.Point{}, draw.Src)
	}
	return img
}

func noise(w, h int) *image.NRGBA {
	img := image.NewNRGBA(image.Rect(0, 0, w, h))
	_, _ = rand.NewChaCha8([32]byte{}).Read(img.Pix)
	return img
}

func asPNG(t testing.TB, img image.Image) []byte {
	var b bytes.Buffer
	must(t, (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&b, img))
	return b.Bytes()
}

func asJPEG(t testing.TB, img image.Image) []byte {
	var b bytes.Buffer
	must(t, jpeg.Encode(&b, img, &jpeg.Options{Quality: 95}))
	return b.Bytes()
}

func pngChunk(kind string, body []byte) []byte {
	b := append(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), kind...), body...)
	return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b[4:]))
}

// oriented adds EXIF data in the way of the file's format.
func oriented(data []byte, o byte) []byte {
	exif := []byte("MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00" + string(o) + "\x00\x00\x00\x00\x00\x00")
	if o%2 == 0 {
		exif = []byte("II*\x00\x08\x00\x00\x00\x01\x00\x12\x01\x03\x00\x01\x00\x00\x00" + string(o) + "\x00\x00\x00\x00\x00\x00\x00")
	}
	switch data[0] {
	case 0xff:
		return slices.Concat(data[:2], appendSegment(nil, app1, append([]byte(exifPrefix), exif...)), data[2:])
	case 0x89:
		return slices.Concat(data[:33], pngChunk("eXIf", exif), data[33:])
	}
	data = slices.Concat(data, []byte("EXIF"), []byte{byte(len(exif)), 0, 0, 0}, exif)
	binary.LittleEndian.PutUint32(data[4:], uint32(len(data)-8))
	return data
}

// valid checks what holds for every result, and returns its pixels.
func valid(t *testing.T, img Image) image.Image {
	t.Helper()
	pixels, format, err := image.Decode(bytes.NewReader(img.Data))
	must(t, err)
	size, encoded := pixels.Bounds().Size(), base64.StdEncoding.EncodedLen(len(img.Data))
	if img.MIME != "image/"+format || size != image.Pt(img.Width, img.Height) || max(size.X, size.Y) > 1568 || encoded > 1_000_000 {
		t.Fatalf("%s of %v in %d bytes, said to be %s of %dx%d", format, size, encoded, img.MIME, img.Width, img.Height)
	}
	return pixels
}

func load(t *testing.T, data []byte) (Image, image.Image) {
	t.Helper()
	img, err := Load(t.Context(), bytes.NewReader(data))
	must(t, err)
	return img, valid(t, img)
}

func near(a, b color.RGBA) bool {
	apart := func(a, b byte) byte { return max(a, b) - min(a, b) }
	return max(apart(a.R, b.R), apart(a.G, b.G), apart(a.B, b.B), apart(a.A, b.A)) <= 8
}

func expectQuarters(t *testing.T, name string, img image.Image, want ...color.RGBA) {
	t.Helper()
	size := img.Bounds().Size()
	for i, w := range want {
		got := color.RGBAModel.Convert(img.At((1+i%2*2)*size.X/4, (1+i/2*2)*size.Y/4)).(color.RGBA)
		if !near(got, w) {
			t.Errorf("%s: quarter %d is %v, want %v", name, i, got, w)
		}
	}
}

func TestAllEightOrientationsComeUpright(t *testing.T) {
	files := map[string][]byte{"png": asPNG(t, quarters(75, 53)), "wide": asJPEG(t, quarters(1700, 100))}
	for name := range strings.FieldsSeq("restart.jpg rgb.jpg cmyk.jpg progressive.jpg scans.jpg lossy.webp lossless.webp") {
		files[name] = fixture(t, name)
	}
	for name, data := range files {
		for i, want := range [][]color.RGBA{
			{red, green, blue, white}, {green, red, white, blue}, {white, blue, green, red}, {blue, white, red, green},
			{red, blue, green, white}, {blue, red, white, green}, {white, green, blue, red}, {green, white, red, blue},
		} {
			img, pixels := load(t, oriented(data, byte(i+1)))
			if tall := i >= 4; img.Height > img.Width != tall || img.OriginalHeight > img.OriginalWidth != tall {
				t.Errorf("%s, orientation %d: %dx%d from %dx%d", name, i+1, img.Width, img.Height, img.OriginalWidth, img.OriginalHeight)
			}
			if img.MIME != "image/webp" { // unchanged, and the test's decoder has its range wrong
				expectQuarters(t, name+string(rune('1'+i)), pixels, want...)
			}
		}
	}
}

func TestAFileThatFitsIsUnchanged(t *testing.T) {
	for _, data := range [][]byte{
		asPNG(t, quarters(1568, 9)), fixture(t, "progressive.jpg"), fixture(t, "444.jpg"), fixture(t, "alpha.webp"),
	} {
		if img, _ := load(t, data); !bytes.Equal(img.Data, data) || img.OriginalWidth != img.Width {
			t.Errorf("%s was changed", img.MIME)
		}
	}
	if _, pixels := load(t, fixture(t, "cmyk.jpg")); pixels.ColorModel() == color.CMYKModel {
		t.Error("CMYK was handed on")
	}
}

func TestAScreenshotStaysLosslessWithItsThinLines(t *testing.T) {
	shot := image.NewGray(image.Rect(0, 0, 1080, 2400))
	for i := range shot.Pix {
		if i/1080%7 != 3 {
			shot.Pix[i] = 255
		}
	}
	img, pixels := load(t, asPNG(t, shot))
	lines, dark := 0, false
	for y := range img.Height {
		r, _, _, _ := pixels.At(300, y).RGBA()
		if r < 0xb000 && !dark {
			lines++
		}
		dark = r < 0xb000
	}
	if img.MIME != "image/png" || img.Width != 706 || img.Height != 1568 || img.OriginalHeight != 2400 || lines != 343 {
		t.Errorf("%s of %dx%d with %d of 343 lines", img.MIME, img.Width, img.Height, lines)
	}
}

func TestOddShapesAndDepthsKeepTheirLook(t *testing.T) {
	for from, want := range map[image.Point]image.Point{
		{1, 20000}: {1, 1568}, {20000, 1}: {1568, 1}, {1569, 3}: {1568, 3}, {4704, 30}: {1568, 10},
	} {
		if _, pixels := load(t, asPNG(t, quarters(from.X, from.Y))); pixels.Bounds().Size() != want {
			t.Errorf("%v became %v", from, pixels.Bounds())
		}
	}
	deep := image.NewNRGBA64(image.Rect(0, 0, 2000, 40))
	draw.Draw(deep, image.Rect(0, 0, 2000, 20), quarters(2000, 40), image.Point{}, draw.Src)
	_, pixels := load(t, asPNG(t, deep))
	expectQuarters(t, "16 bits", pixels, red, green, color.RGBA{}, color.RGBA{})
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
}

func TestNoiseStillFits(t *testing.T) {
	skipIfShort(t)
	img := noise(1568, 1200)
	for i := 3; i < len(img.Pix); i += 4 {
		img.Pix[i] = 255
	}
	got, err := encode(t.Context(), &image.RGBA{Pix: img.Pix, Stride: img.Stride, Rect: img.Rect}, false)
	must(t, err)
	if valid(t, got); got.Width < 800 || got.Width == 1568 {
		t.Errorf("shrunk to %d", got.Width)
	}
}

func TestFlatteningKeepsLightAndDarkInkVisible(t *testing.T) {
	for ink, paper := range map[byte]byte{0: 255, 255: 0} {
		img := &image.RGBA{Pix: []byte{ink, ink, ink, 255, 0, 0, 0, 0}}
		if flatten(img); !bytes.Equal(img.Pix, []byte{ink, ink, ink, 255, paper, paper, paper, 255}) {
			t.Errorf("ink %d: %v", ink, img.Pix)
		}
	}
}

func animatedGIF(t testing.TB) []byte {
	palette := color.Palette{red, green, blue, white}
	first, second := image.NewPaletted(image.Rect(0, 0, 40, 20), palette), image.NewPaletted(image.Rect(0, 0, 40, 40), palette)
	draw.Draw(first, first.Rect, quarters(40, 40), image.Point{}, draw.Src)
	var b bytes.Buffer
	frames := []*image.Paletted{first, second}
	must(t, gif.EncodeAll(&b, &gif.GIF{Image: frames, Delay: []int{1, 1}, Config: image.Config{Width: 40, Height: 40}}))
	return b.Bytes()
}

func TestAnAnimationGivesItsFirstFrame(t *testing.T) {
	img, pixels := load(t, animatedGIF(t))
	expectQuarters(t, "GIF", pixels, red, green, color.RGBA{}, color.RGBA{})
	other, pixels := load(t, fixture(t, "animated.webp"))
	expectQuarters(t, "WebP", pixels, red, green, color.RGBA{}, white)
	if _, _, _, a := pixels.At(1, 1).RGBA(); !img.Animated || !other.Animated || a != 0 {
		t.Errorf("animated: %v, %v; alpha beside the frame: %d", img.Animated, other.Animated, a)
	}
}

func claimPNG(t *testing.T, w, h uint32) []byte {
	data := asPNG(t, quarters(2, 2))
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, w), h)
	return slices.Concat(data[:8], pngChunk("IHDR", append(header, data[24:29]...)), data[33:])
}

func claimJPEG(data []byte, marker byte, w, h uint16) []byte {
	at := bytes.Index(data, []byte{0xff, marker})
	binary.BigEndian.PutUint32(data[at+5:], uint32(h)<<16|uint32(w))
	return data
}

func TestBadImagesGetAClearError(t *testing.T) {
	photo, shot := asJPEG(t, noise(1700, 64)), asPNG(t, quarters(64, 64))
	for _, c := range []struct {
		want string
		data []byte
	}{
		{"not a PNG", nil},
		{"not a PNG", []byte("text named a.png")},
		{"JPEG image is cut short", photo[:len(photo)/2]},
		{"JPEG image is cut short", fixture(t, "444.jpg")[:350]},
		{"PNG image is cut short", shot[:len(shot)-20]},
		{"GIF image is cut short", animatedGIF(t)[:50]},
		{"WebP image is cut short", fixture(t, "lossy.webp")[:60]},
		{"PNG image is broken", slices.Concat(shot[:23], []byte{1}, shot[24:])},
		{"cannot be decoded", fixture(t, "arithmetic.jpg")},
		{"no pixels", claimJPEG(fixture(t, "444.jpg"), sof0, 0, 0)},
		{"250 megapixels", claimPNG(t, 20000, 20000)},
		{"65535 a side", claimPNG(t, 1, 1_000_000)},
		{"382 MiB of memory and the limit is 192", claimPNG(t, 10000, 10000)},
		{"MiB of memory", claimJPEG(fixture(t, "progressive.jpg"), sof2, 8160, 6120)},
		{"JPEG image is cut short", claimJPEG(fixture(t, "444.jpg"), sof0, 16320, 12240)},
	} {
		if _, err := Load(t.Context(), bytes.NewReader(c.data)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}

type failingDisk struct{ io.Seeker }

func (failingDisk) Read([]byte) (int, error) { return 0, os.ErrPermission }

func TestAFailedReadIsNotBlamedOnTheImage(t *testing.T) {
	for _, size := range []int{10, 2 * maxBytes} {
		if _, err := Load(t.Context(), failingDisk{bytes.NewReader(make([]byte, size))}); !errors.Is(err, os.ErrPermission) {
			t.Errorf("got %v", err)
		}
	}
}
