package main

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"
)

func (b *bench) documents() {
	b.sheets()
	b.workbook()
}

// sheets compares CPU time too, since the daemon uses several cores and the bare decodes one.
func (b *bench) sheets() {
	photo := cameraJPEG(4032, 3024)
	bare := 30 * medians(5, func() { must(jpeg.Decode(bytes.NewReader(photo))) })[0]
	heading(fmt.Sprintf("a sheet of thirty 12-megapixel photos of %.1f MB", float64(len(photo))/1e6),
		"time", "CPU", "30 bare decodes", "CPU / bare", "reply", "peak")
	for i, data := range [][]byte{photo, withThumbnail(photo, cameraJPEG(320, 240))} {
		d := b.daemon()
		check(os.Mkdir(d.path("dcim"), 0o700))
		for n := range 30 {
			check(os.WriteFile(d.path(fmt.Sprint("dcim/", n, ".jpg")), data, 0o600))
		}
		request := must(http.NewRequest(http.MethodPost, d.url, bytes.NewReader(callMessage("list_dir", args{"path": "dcim", "thumbnails": true}))))
		request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}}
		began, before := time.Now(), d.cpu()
		response, err := d.client.Do(request)
		check(err)
		body := must(io.ReadAll(response.Body))
		took, cpu := time.Since(began), d.cpu()-before
		check(response.Body.Close())
		var reply answer
		check(json.Unmarshal(body, &reply))
		expect(reply.text(), "count=30\n")
		row([]string{"without EXIF thumbnails", "with them"}[i], ms(took), ms(cpu), ms(bare), ratio(cpu, bare),
			fmt.Sprint(len(body)/1000, " KB"), d.mib("VmHWM"))
		d.stop()
		check(os.RemoveAll(d.home))
	}
}

// cameraJPEG has shapes at every scale, and a sensor's noise, so that it packs no better than a photo.
func cameraJPEG(width, height int) []byte {
	img := image.NewYCbCr(image.Rect(0, 0, width, height), image.YCbCrSubsampleRatio420)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range img.Y {
		x, y := i%width*512/width, i/width*384/height
		img.Y[i] = byte(40 + (x*x/300+y*y/200+x*y/500)%160 + random.IntN(14))
		img.Cb[img.COffset(i%width, i/width)], img.Cr[img.COffset(i%width, i/width)] = byte(96+x/8), byte(96+y/6)
	}
	var out bytes.Buffer
	check(jpeg.Encode(&out, img, &jpeg.Options{Quality: 90}))
	return out.Bytes()
}

// withThumbnail adds EXIF data: an empty directory, and a second with the thumbnail's offset and length.
func withThumbnail(photo, thumbnail []byte) []byte {
	const long = 4 << 16
	exif := []byte("Exif\x00\x00II*\x00\x08\x00\x00\x00" + "\x00\x00\x0e\x00\x00\x00" + "\x02\x00")
	exif = must(binary.Append(exif, binary.LittleEndian, []uint32{0x201 | long, 1, 44, 0x202 | long, 1, uint32(len(thumbnail)), 0}))
	return slices.Concat(binary.BigEndian.AppendUint16([]byte("\xff\xd8\xff\xe1"), uint16(2+len(exif)+len(thumbnail))), exif, thumbnail, photo[2:])
}

func (b *bench) workbook() {
	const rows = 100_000
	d := b.daemon()
	defer d.stop()
	writeWorkbook(d.path("book.xlsx"), rows)
	var first time.Duration
	began, pages, text := time.Now(), 0, ""
	for offset := 1; offset <= rows+1; pages++ {
		text = d.call("read_file", args{"path": "book.xlsx", "offset": offset})
		if offset = must(strconv.Atoi(field(text, "end_line"))) + 1; pages == 0 {
			first = time.Since(began)
		}
	}
	expect(text, fmt.Sprintf("customer number %d,order number %[1]d,2024-01-01", rows-1))
	fmt.Println()
	heading("a workbook of 100,000 rows and 8 columns", "first page", "each further page", "peak")
	row(fmt.Sprint(pages, " pages"), ms(first), ms((time.Since(began)-first)/time.Duration(pages-1)), d.mib("VmHWM"))
}

func writeWorkbook(path string, rows int) {
	f := must(os.Create(path))
	z := zip.NewWriter(f)
	part := func(name, start string, each func(w io.Writer, row int), end string) {
		w := bufio.NewWriter(must(z.Create(name)))
		must(w.WriteString(start))
		for i := 0; each != nil && i < rows; i++ {
			each(w, i)
		}
		must(w.WriteString(end))
		check(w.Flush())
	}
	link := func(kind string) string { return fmt.Sprintf(`<Relationship Id=%q Type="/%[1]s" Target=%[1]q/>`, kind) }
	part("_rels/.rels", link("officeDocument"), nil, "")
	part("_rels/officeDocument.rels", link("styles")+link("sharedStrings")+link("worksheet"), nil, "")
	part("officeDocument", `<workbook><sheets><sheet name="Orders" r:id="worksheet"/></sheets></workbook>`, nil, "")
	part("styles", `<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>`, nil, "")
	part("sharedStrings", "<sst>", func(w io.Writer, i int) {
		fmt.Fprintf(w, "<si><t>customer number %d</t></si><si><t>order number %[1]d</t></si>", i)
	}, "</sst>")
	part("worksheet", "<worksheet><sheetData>", func(w io.Writer, i int) {
		fmt.Fprintf(w, `<row r="%d"><c r="A%[1]d" t="s"><v>%d</v></c><c r="B%[1]d" t="s"><v>%[3]d</v></c>`, i+1, 2*i, 2*i+1)
		fmt.Fprintf(w, `<c r="C%d" s="1"><v>45292</v></c>`, i+1)
		for _, column := range "DEFGH" {
			fmt.Fprintf(w, `<c r="%c%d"><v>%d.25</v></c>`, column, i+1, i)
		}
		fmt.Fprint(w, "</row>")
	}, "</sheetData></worksheet>")
	check(z.Close())
	check(f.Close())
}
