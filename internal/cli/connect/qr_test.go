package connect

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"termux-mcp/internal/test/testenv"
)

// screenshot draws text as a terminal would whose theme has the given background.
func screenshot(t *testing.T, text string, theme uint8) []byte {
	const cell = 8
	screen := image.NewGray(image.Rect(0, 0, (phoneColumns+4)*cell, (phoneColumns+6)*cell))
	fill := func(r image.Rectangle, shade uint8) {
		draw.Draw(screen, r, image.NewUniform(color.Gray{Y: shade}), image.Point{}, draw.Src)
	}
	fill(screen.Bounds(), theme)
	shades := map[string]uint8{"16": 0, "231": 255}
	pieces := regexp.MustCompile(`\x1b\[38;5;(\d+);48;5;(\d+)m|\x1b\[0m|.`)
	ink, paper := 255-theme, theme
	for row, line := range strings.Split(text, "\n") {
		column := 0
		for _, piece := range pieces.FindAllStringSubmatch(line, -1) {
			switch at := image.Pt((column+2)*cell, (row+1)*2*cell); {
			case piece[1] != "":
				ink, paper = shades[piece[1]], shades[piece[2]]
			case piece[0] == "\x1b[0m":
				ink, paper = 255-theme, theme
			default:
				fill(image.Rect(0, 0, cell, 2*cell).Add(at), paper)
				if piece[0] == "▄" {
					fill(image.Rect(0, cell, cell, 2*cell).Add(at), ink)
				}
				column++
			}
		}
		if column > phoneColumns || paper != theme {
			t.Fatalf("row %d has %d columns, or leaves its colour on", row, column)
		}
	}
	var out bytes.Buffer
	if err := png.Encode(&out, screen); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestQRCodeFitsAPhoneAndScansOnAnyTheme(t *testing.T) {
	zbarimg := testenv.Need(t, "zbarimg")
	for _, token := range []string{"", "7cn5-vy13-6w29-wstm-wze1-3r8k", strings.Repeat("0f", 32), strings.Repeat("x", 85)} {
		url := Endpoint{Host: "192.168.100.100", Port: 8088, Token: token}.TokenURL()
		code, err := QR(url)
		if err != nil {
			t.Fatal(err)
		}
		for _, theme := range []uint8{0, 255} {
			path := filepath.Join(t.TempDir(), "screen.png")
			if err := os.WriteFile(path, screenshot(t, code, theme), 0o600); err != nil {
				t.Fatal(err)
			}
			out, err := exec.Command(zbarimg, "--quiet", "--raw", "--nodbus", path).Output()
			if got := strings.TrimSpace(string(out)); got != url {
				t.Errorf("on shade %d, %s scans as %q (%v)", theme, url, got, err)
			}
		}
	}
}

func TestQRCodeThatWouldWrapIsRefused(t *testing.T) {
	for _, length := range []int{135, 4000} {
		if _, err := QR(strings.Repeat("x", length)); err == nil {
			t.Errorf("%d characters gave a code", length)
		}
	}
}
