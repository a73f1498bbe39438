package e2e

import (
	"encoding/base64"
	"fmt"
	"image"
	"image/jpeg"
	"os"
	"strings"
	"testing"

	"termux-mcp/internal/test/testenv"
)

// sample copies a file that a real program wrote into the home.
func (h *home) sample(from, to string) {
	data, err := os.ReadFile("../../document/testdata/" + from)
	must(h.t, err)
	h.write(to, string(data))
}

// addSamples gives the manual's examples the files that they read.
func (h *home) addSamples() {
	h.sample("writer.docx", "Documents/order.docx")
	h.sample("calc.xlsx", "Documents/stock.xlsx")
	h.sample("turned.jpg", "DCIM/IMG_1.jpg")
	h.sample("turned.jpg", "DCIM/IMG_2.jpg")
}

// look returns a reply's text and its image.
func (d *daemon) look(tool string, a args) (string, image.Image) {
	d.t.Helper()
	r := d.expect(false, "/mcp", tool, a)
	if len(r.Result.Content) != 2 {
		d.t.Fatalf("no image with: %s", r.text())
	}
	img, err := jpeg.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(r.Result.Content[1].Data)))
	must(d.t, err)
	return r.text(), img
}

// colours names the nearest pure colour at each point, as r, g, b or w.
func colours(img image.Image, points ...image.Point) (names string) {
	for _, p := range points {
		r, g, b, _ := img.At(p.X, p.Y).RGBA()
		names += string("?bg?r??w"[r>>15<<2|g>>15<<1|b>>15])
	}
	return names
}

func TestAReadOnlyFolderTokenFindsAndReadsEachKindOfDocument(t *testing.T) {
	testenv.Need(t, "pdftotext")
	d := start(t)
	for _, name := range strings.Fields("archive.zip calc.xlsx impress.pptx python.docx writer.docx writer.pdf") {
		d.sample(name, "papers/"+name)
	}
	d.sample("writer.docx", "outside.docx")
	must(t, os.Symlink("../outside.docx", d.path("papers/link.docx")))
	client := d.withNamedToken("cloud", "--folder", "papers", "--read-only")
	contains(t, client.text("search_files", args{"text": "is due"}), "count=0", "without documents=true: 6 documents")

	found := decode[struct {
		Matches []struct {
			Path, Text string
			Line       int
		}
	}](t, client.expect(false, "/mcp?replies=json", "search_files", args{"text": "marmalade", "documents": true}).text())
	files := map[string]bool{}
	for _, m := range found.Matches {
		files[m.Path] = true
		equal(t, client.call("read_file", args{"path": m.Path, "offset": m.Line, "limit": 1}).Content, fmt.Sprintf("%d\t%s\n", m.Line, m.Text))
	}
	equal(t, len(files), 6)
	contains(t, client.text("search_files", args{"path": "calc.xlsx", "text": "你好"}), "count=1")
	client.fails("read_file", args{"path": "link.docx"}, "folders")

	text, page := client.look("read_file", args{"path": "writer.pdf", "page": 2})
	contains(t, text, "height=1568")
	equal(t, colours(page, image.Pt(5, 5)), "w")
	client.fails("read_file", args{"path": "writer.pdf", "page": 4}, "last page is 3")
	client.fails("read_file", args{"path": "writer.docx", "page": 2}, "only for PDFs")
	contains(t, client.text("read_file", args{"path": "writer.docx", "page": 1}), "marmalade")
}

func TestADocumentThatCannotBeReadSaysWhy(t *testing.T) {
	testenv.Need(t, "pdftotext")
	d := start(t)
	for to, from := range map[string]string{
		"locked.docx": "locked.docx", "old.docx": "old.doc", "scan.pdf": "scan.pdf", "sheet.docx": "calc.xlsx", "no-name": "writer.docx",
	} {
		d.sample(from, "p/"+to)
	}
	d.write("p/page.pdf", "<html>marmalade</html>\n")
	d.write("p/cut.xlsx", d.read("p/sheet.docx")[:3000])
	client := d.withNamedToken("cloud", "--folder", "p", "--read-only")
	client.fails("read_file", args{"path": "locked.docx"}, "encrypted", "Ask the user")
	client.fails("read_file", args{"path": "cut.xlsx"}, "damaged")
	contains(t, client.text("read_file", args{"path": "old.docx"}), "old binary format", "ask the user")
	contains(t, d.text("read_file", args{"path": "p/old.docx"}), "old binary format", "catdoc")
	contains(t, client.text("read_file", args{"path": "scan.pdf"}), "page=1")
	contains(t, client.text("read_file", args{"path": "sheet.docx"}), "[sheet Stock]", "no Word document", "Excel workbook")
	contains(t, client.text("read_file", args{"path": "page.pdf"}), "<html>", "no PDF")
	contains(t, client.text("read_file", args{"path": "no-name"}), "marmalade")
	contains(t, client.text("search_files", args{"text": "marmalade", "documents": true}),
		"page.pdf\n1:", "sheet.docx\n", "4 documents (such as cut.xlsx)", "damaged")
}

func TestPhotosAreLookedThroughBySheet(t *testing.T) {
	testenv.Need(t, "heif-convert")
	d := start(t)
	for i := range 31 {
		d.sample("turned.jpg", fmt.Sprintf("dcim/b%02d.jpg", i))
	}
	d.sample("turned.avif", "dcim/a.avif")
	d.sample("turned.heic", "dcim/a.heic")
	d.write("dcim/a.mp4", "")
	d.write("dcim/broken.jpg", "\xff\xd8\xff")
	client := d.withNamedToken("cloud", "--folder", "dcim", "--read-only")
	upright := func(img image.Image, x, y int) {
		t.Helper()
		equal(t, colours(img, image.Pt(x+16, y+24), image.Pt(x+48, y+24), image.Pt(x+16, y+72), image.Pt(x+48, y+72)), "brwg")
	}
	for _, name := range []string{"a.avif", "a.heic", "b00.jpg"} {
		text, img := client.look("read_file", args{"path": name})
		contains(t, text, "width=64 height=96 taken=2024-07-14T18:03:22+02:00")
		upright(img, 0, 0)
	}

	text, sheet := client.look("list_dir", args{"thumbnails": true})
	contains(t, text, "count=30 next_offset=31\n1 2024-07-14T18:03 ", " a.heic\n4 2024-07-14T18:03 ", " b27.jpg\n", "1 here")
	for column := range 3 {
		upright(sheet, 8+258*column, 34)
	}
	text, _ = client.look("list_dir", args{"thumbnails": true, "offset": 31})
	contains(t, text, "count=4\n32 ", "\n35 - 3 broken.jpg\n", "Not shown: 35.", "cut short")
	contains(t, client.text("list_dir", args{"thumbnails": true, "limit": 2}), "count=2 next_offset=2")
}

func TestASheetLeavesWhatItHasNoTimeForToTheNext(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	must(t, os.WriteFile(bin+"/heif-dec", []byte("#!"+testenv.Need(t, "sh")+"\nexec sleep 600"), 0o700))
	d := newHome(t, "PATH="+bin+":"+os.Getenv("PATH"), "MCP_WAIT=0.5").serve()
	d.sample("turned.heic", "dcim/a.heic")
	d.sample("turned.heic", "dcim/b.heic")
	contains(t, d.text("list_dir", args{"path": "dcim", "thumbnails": true}), "count=1 next_offset=1", "Not shown: 1.", "MCP_WAIT")
}

func TestWritingTextAsADocumentOrImageGetsARemark(t *testing.T) {
	d := start(t)
	d.sample("python.docx", "cv.docx")
	d.sample("turned.jpg", "avatar")
	contains(t, d.call("write_file", args{"path": "cv.docx", "content": "a"}).Note, "Word document", "undo")
	contains(t, d.call("write_file", args{"path": "avatar", "content": "a"}).Note, "image", "undo")
	lacks(t, d.call("write_file", args{"path": "new.PNG", "content": "a"}).Note, "undo")
	contains(t, d.call("write_file", args{"path": "new.pdf", "content": "a"}).Note, "PDF")
	equal(t, d.call("write_file", args{"path": "new.svg", "content": "<svg/>"}).Note, "")
}
