package document

import (
	"errors"
	"image"
	"image/color"
	"image/jpeg"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"termux-mcp/internal/test/testenv"
)

func TestAPageOfAPDFBecomesAnImage(t *testing.T) {
	testenv.Need(t, "pdftoppm")
	r, f := newReader(t), open(t, fixture(t, "scan.pdf"))
	page, err := r.Picture(t.Context(), f, 1)
	must(t, err)
	defer page.Close()
	img, err := jpeg.Decode(page)
	must(t, err)
	if c := color.RGBAModel.Convert(img.At(9, 9)).(color.RGBA); img.Bounds().Dx() != pageSide || c.R < 200 || c.G > 50 {
		t.Errorf("%v, with %v in the corner", img.Bounds(), c)
	}
	if _, err := r.Picture(t.Context(), f, 2); err == nil || err.Error() != "its last page is 1" {
		t.Errorf("page 2: %v", err)
	}
}

func TestHEIFBecomesJPEG(t *testing.T) {
	testenv.Need(t, "heif-convert")
	for _, name := range []string{"turned.heic", "turned.avif"} {
		data := fixture(t, name)
		converted, err := newReader(t).Picture(t.Context(), open(t, data), 0)
		must(t, err)
		if _, format, err := image.DecodeConfig(converted); format != "jpeg" {
			t.Errorf("%s: %v", name, err)
		}
		converted.Close()
		if _, err := newReader(t).Picture(t.Context(), open(t, data[:200]), 0); !errors.Is(err, ErrDamaged) {
			t.Errorf("the start of %s: %v", name, err)
		}
	}
}

// standIn makes a reader whose converters are this script.
func standIn(t *testing.T, script string) *Reader {
	r, dir := newReader(t), t.TempDir()
	for _, c := range Converters {
		must(t, os.WriteFile(filepath.Join(dir, c.programs[0]), []byte("#!"+testenv.Need(t, "sh")+"\n"+script), 0o700))
	}
	r.Spawner.Env, r.MaxOutput = []string{"PATH=" + dir + ":" + os.Getenv("PATH")}, 1<<20
	return r
}

func TestAConverterThatHangsOrFloodsIsStopped(t *testing.T) {
	for script, want := range map[string]string{
		"sleep 600 & sleep 600":            "50ms for one file",
		"exec >&- 2>&-; sleep 600":         "50ms for one file",
		"yes":                              "1 MiB of",
		`yes "$(printf 'page\f')"`:         "1 MiB of",
		"yes >&2":                          "16 MiB of warnings",
		"echo 'Out of memory' >&2; exit 1": "768 MiB of memory",
	} {
		r := standIn(t, script)
		if strings.Contains(script, "sleep") {
			r.MaxTime = 50 * time.Millisecond
		}
		if _, err := read(t, r, open(t, "%PDF-")); !errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestTheKernelLimitsAConverter(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("macOS cannot")
	}
	r := standIn(t, `until grep -q 'data size  *805306368' /proc/$$/limits; do :; done
until grep -q 'Max file size  *1048576' /proc/$$/limits; do :; done; exec yes >out.jpg`)
	if _, err := r.Picture(t.Context(), open(t, "%PDF-"), 1); !errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), "1 MiB of output") {
		t.Error(err)
	}
}

func TestAMissingConverterIsNamedWithItsPackage(t *testing.T) {
	r := newReader(t)
	r.Spawner.Env, r.Spawner.Prefix = nil, "/termux"
	_, pdf := read(t, r, open(t, "%PDF-"))
	_, heic := r.Picture(t.Context(), open(t, fixture(t, "turned.heic")), 0)
	if !strings.HasSuffix(pdf.Error(), "poppler") || !strings.HasSuffix(heic.Error(), "libheif-progs") {
		t.Error(pdf, heic)
	}
}
