package document

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/test/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a file that testdata/make.py had a real program write.
func fixture(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return string(data)
}

func newReader(t testing.TB) *Reader {
	r := &Reader{Spawner: proc.Spawner{Env: os.Environ()}, TempDir: t.TempDir(), MaxTime: time.Minute}
	t.Cleanup(func() {
		if left, _ := os.ReadDir(r.TempDir); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
	return r
}

func open(t testing.TB, data string) *os.File {
	f, err := os.Create(filepath.Join(t.TempDir(), "file"))
	must(t, err)
	t.Cleanup(func() { f.Close() })
	_, err = f.WriteString(data)
	must(t, err)
	return f
}

// read gives the text with its remarks, and the reason why there is none or not all of it.
func read(t testing.TB, r *Reader, f *os.File) (string, error) {
	text, err := r.Text(t.Context(), f)
	if err != nil {
		return "", err
	}
	defer text.Close()
	data, err := io.ReadAll(io.NewSectionReader(text, 0, text.Size))
	must(t, err)
	return string(data) + strings.Join(text.Remarks, "; "), text.Stopped
}

const stock = `[sheet Stock]
marmalade,,"a ""big"", jar",0.3,TRUE,12345678901234
2024-02-29,1999-12-31 23:59:58,07:30:00,26:00:00,12.5%%,3

,%s
[rows 5 to 99 are empty]
marmalade
[sheet 数据]
你好,שלום,"two
lines"
[sheet Old, hidden]
`

func TestFilesFromRealProgramsReadRight(t *testing.T) {
	uncomputed := fmt.Sprintf(stock, `=F2*7,"=A1&""!"""`) + "formulas that were saved without a value are shown as =FORMULA"
	for name, want := range map[string]string{
		"writer.docx": `The marmalade is due[^1] on Friday.[^e1]
Pay forty euros.[^c1]
| Item | Count | Price |
| Jar | | 4.50 |
- Oranges
你好，世界
שלום עולם
مرحبا بالعالم
The final office.
In a box
[footnotes]
[^1]: In jars.
[endnotes]
[^e1]: Or later.
[comments]
[^c1] (Reviewer): Too much?
the document has tracked changes, and is shown as if all were accepted`,
		"python.docx":     "Recipe\nBoil the marmalade\tslowly.\nThen wait.\n- Sugar\n| Wide | | a\\|b |\n| one two | | inner |\n[header]\nDraft\n",
		"impress.pptx":    "[slide 1]\nThe marmalade is due\n你好 שלום\n[notes]\nSpeak slowly.\n[slide 2]\n| Year | Jars |\n| 2024 | 12 |\n",
		"calc.xlsx":       fmt.Sprintf(stock, "21,marmalade!"),
		"python.xlsx":     uncomputed,
		"python1904.xlsx": uncomputed,
		"archive.zip":     "7 2024-07-14T18:03 recipes/marmalade.txt\n7 2024-07-14T18:03 \"two\\nlines\"\n",
	} {
		if got, err := read(t, newReader(t), open(t, fixture(t, name))); got != want || err != nil {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
}

func TestAPDFIsReadByPages(t *testing.T) {
	testenv.Need(t, "pdftotext")
	for name, parts := range map[string][]string{
		"writer.pdf": {"[page 1]\nThe marmalade is due", "你好，世界", "שלום עולם", "مرحبا", "[page 2]\n", "The final office."},
		"scan.pdf":   {"[page 1 has no text]\n", "page=1 shows"},
	} {
		got, err := read(t, newReader(t), open(t, fixture(t, name)))
		for _, part := range parts {
			if !strings.Contains(got, part) {
				t.Errorf("%s lacks %q: %v\n%s", name, part, err, got)
			}
		}
	}
	if got := plainLetters("\u202bﻣﺮﺣﺒﺎ\u202c ﬁne ⼈\x00\xff"); got != "مرحبا fine 人\ufffd" {
		t.Errorf("%q", got)
	}
}

func zipOf(t testing.TB, members map[string]string) string {
	var out bytes.Buffer
	z := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		w, err := z.CreateHeader(&zip.FileHeader{Name: name})
		must(t, err)
		_, err = io.WriteString(w, members[name])
		must(t, err)
	}
	must(t, z.Close())
	return out.String()
}

// office wraps a main part, and links it to others, each of which is named after its kind.
func office(t testing.TB, main string, kindsAndParts ...string) string {
	members := map[string]string{"main": main, "_rels/.rels": `<R><Relationship Type="x/officeDocument" Target="/Main"/></R>`}
	for pair := range slices.Chunk(kindsAndParts, 2) {
		members[pair[0]] = pair[1]
		members["_rels/main.rels"] += fmt.Sprintf(`<Relationship Id=%q Type="x/%[1]s" Target=%[1]q/>`, pair[0])
	}
	return zipOf(t, members)
}

const oneSheet = `<workbook><sheets><sheet name="S" r:id="sheet"/></sheets></workbook>`

func TestWhatOnlyMicrosoftOfficeWrites(t *testing.T) {
	const styles = `<s><numFmts><numFmt numFmtId="170" formatCode="[$-F800]dddd\,\ mmmm"/><numFmt numFmtId="171" formatCode="[Red]0_s"/></numFmts>
		<cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs><xf/><xf numFmtId="170"/><xf numFmtId="171"/><xf numFmtId="31"/></cellXfs></s>`
	for want, data := range map[string]string{
		"| kept |\nnew\nthe document has tracked changes, and is shown as if all were accepted": office(t, `<document><tbl>
			<tr><trPr><del/></trPr><tc><p><t>gone</t></p></tc></tr><tr><tc><p><t>kept</t></p></tc></tr></tbl>
			<p><pPr><tabs><tab/></tabs></pPr><moveFrom><t>old</t></moveFrom><instrText>PAGE</instrText><moveTo><t>new</t></moveTo></p></document>`),
		"[sheet S]\n東京,\"a\nb\",1900-01-01,5,2023-03-15,#N/A,,1.1\n": office(t, oneSheet, "styles", styles,
			"sharedStrings", `<sst><si><r><t>東</t></r><r><t>京</t></r><rPh><t>トウキョウ</t></rPh></si></sst>`,
			"sheet", `<w><row><c t="s"><v>0</v></c><c t="inlineStr"><is><t>a_x000D_&#10;b</t></is></c><c s="1"><v>1</v></c><c s="2"><v>5</v></c>
			<c s="3"><v>45000</v></c><c t="e"><v>#N/A</v></c><c t="str"><f>""</f><v></v></c><c><v>1.1000000000000001</v></c></row></w>`),
	} {
		if got, err := read(t, newReader(t), open(t, data)); got != want || err != nil {
			t.Errorf("%v\n%s", err, got)
		}
	}
}

func TestCommentsFollowTheirSheet(t *testing.T) {
	data := zipOf(t, map[string]string{
		"_rels/.rels": `<Relationship Type="x/officeDocument" Target="main"/>`, "main": oneSheet,
		"_rels/main.rels": `<Relationship Id="sheet" Target="sheet"/>`, "sheet": `<row><c><v>7</v></c></row>`,
		"_rels/sheet.rels": `<Relationship Type="x/comments" Target="comments"/>`,
		"comments":         `<comment ref="A1"><text><r><t>Ann:</t></r><r><t>&#10;Too few?</t></r></text></comment>`,
	})
	if got, err := read(t, newReader(t), open(t, data)); got != "[sheet S]\n7\n[comments]\nA1: Ann: Too few?\n" || err != nil {
		t.Errorf("%v\n%s", err, got)
	}
}

func TestBadDocumentsSayWhatIsWrong(t *testing.T) {
	testenv.Need(t, "pdftotext")
	word, pdf := fixture(t, "writer.docx"), fixture(t, "writer.pdf")
	inText := strings.Index(word, "word/document.xml") + 200
	for name, c := range map[string]struct {
		data string
		want error
	}{
		"empty":          {"", ErrNotDocument},
		"text":           {"see %PDF-1.7", ErrNotDocument},
		"OpenDocument":   {zipOf(t, map[string]string{"mimetype": "x"}), ErrNotDocument},
		"doc":            {fixture(t, "old.doc"), ErrOldFormat},
		"locked docx":    {fixture(t, "locked.docx"), ErrEncrypted},
		"locked PDF":     {fixture(t, "locked.pdf"), ErrEncrypted},
		"half a docx":    {word[:len(word)/2], ErrDamaged},
		"a changed byte": {word[:inText] + "?" + word[inText+1:], ErrDamaged},
		"half a PDF":     {pdf[:len(pdf)/2], ErrDamaged},
		"unclosed":       {office(t, "<document><p><t>a</t>"), ErrDamaged},
		"no such sheet":  {office(t, oneSheet), ErrDamaged},
		"no such string": {office(t, oneSheet, "sheet", `<c t="s"><v>0</v></c>`), ErrDamaged},
	} {
		if got, err := read(t, newReader(t), open(t, c.data)); !errors.Is(err, c.want) {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
}

func TestADocumentOpensNoOtherFile(t *testing.T) {
	decoy := open(t, "<p><t>decoy</t></p>").Name()
	link := func(attributes string) string {
		return zipOf(t, map[string]string{
			"_rels/.rels": `<Relationship Type="x/officeDocument" Target="main"/>`, "main": "<document/>",
			"_rels/main.rels": `<Relationship Type="x/header" ` + attributes + "/>",
		})
	}
	testenv.Need(t, "pdftotext")
	for _, data := range []string{
		office(t, `<!DOCTYPE d [<!ENTITY e SYSTEM "file://`+decoy+`">]><document><t>&e;</t></document>`),
		link(`TargetMode="External" Target="file://` + decoy + `"`), link(`Target="../../../..` + decoy + `"`),
		"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Count 1/Kids[3 0 R]>>endobj\n" +
			"3 0 obj<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</Font<</F<</Subtype/Type1/BaseFont/Courier>>>>>>>>endobj\n" +
			"4 0 obj<</Length 0/F(" + open(t, "BT /F 9 Tf 9 9 Td (decoy) Tj ET").Name() + ")>>stream\n\nendstream endobj\ntrailer<</Root 1 0 R>>",
	} {
		if got, err := read(t, newReader(t), open(t, data)); strings.Contains(got, "decoy") {
			t.Errorf("%q, %v", got, err)
		}
	}
}

func TestADocumentWithoutEndIsStopped(t *testing.T) {
	many := map[string]string{}
	for i := range 80 {
		many[fmt.Sprint(i, strings.Repeat("n", 60_000))] = ""
	}
	long := strings.Repeat("x", 1<<20)
	var notes string
	for i := range 9 {
		notes += fmt.Sprintf(`<footnoteReference id="%d%s"/>`, i, long)
	}
	for _, c := range []struct{ limit, data string }{
		{"of unpacked XML", office(t, "<document>"+strings.Repeat("<a>"+long, 12))},
		{"for one tag or text", office(t, "<document><t>"+long+long+long)},
		{"for one tag or text", office(t, "<document><t>"+strings.Repeat(long+"<!---->", 3))},
		{"for one tag or text", office(t, "<document><a"+strings.Repeat(` b=""`, 50_000))},
		{"1 MiB of text", office(t, oneSheet, "sharedStrings", "<si><t>"+long[:9000]+"</t></si>", "sheet", strings.Repeat(`<c t="s"><v>0</v></c>`, 200))},
		{"list of members", zipOf(t, many)},
		{"index of parts", office(t, "<document>"+notes)},
	} {
		r := newReader(t)
		r.MaxOutput, r.MaxInflated = 1<<20, 10<<20
		got, err := read(t, r, open(t, c.data))
		if !errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), c.limit) || len(got) > 1<<20 {
			t.Errorf("want %q, got %v after %d bytes", c.limit, err, len(got))
		}
	}
}

func TestALongTextIsKeptUntilItsFileChanges(t *testing.T) {
	document := func(letter string) string {
		return office(t, "<document><t>"+strings.Repeat(letter, cacheFrom)+"</t></document>")
	}
	r, f := newReader(t), open(t, document("a"))
	first, err := read(t, r, f)
	must(t, err)
	r.MaxInflated = 1 // Converting again would now fail.
	if again, err := read(t, r, f); again != first {
		t.Errorf("it was not kept: %v", err)
	}
	r.MaxInflated = 0
	_, err = f.WriteAt([]byte(document("b")), 0)
	must(t, err)
	must(t, os.Chtimes(f.Name(), time.Time{}, time.Now().Add(time.Second)))
	if changed, _ := read(t, r, f); !strings.HasPrefix(changed, "b") {
		t.Errorf("got %.10q", changed)
	}
}

func readOrRefuse(t *testing.T, r *Reader, data string) {
	out := &output{file: bufio.NewWriter(io.Discard), max: 1 << 20}
	r.archiveText(t.Context(), strings.NewReader(data), int64(len(data)), out)
	is := func(err error) bool { return errors.Is(out.err, err) }
	if !slices.ContainsFunc([]error{nil, ErrDamaged, ErrLimit, ErrEncrypted, ErrOldFormat, ErrNotDocument}, is) {
		t.Error(out.err)
	}
}

// FuzzParts changes the XML, which a change to the packed bytes would never reach past the checksum.
func FuzzParts(f *testing.F) {
	f.Add(`<document><tbl><tr><tc><gridSpan val="2"/><p><t>a</t><footnoteReference id="1"/></p></tc></tr></tbl></document>`, `<footnote id="1"><t>b</t></footnote>`, "")
	f.Add(oneSheet, `<row r="3"><c r="B3" t="s"><v>0</v></c><c s="0"><f>1</f><v>4.5e3</v></c></row>`, `<si><t>_x000A_</t></si><numFmt numFmtId="0" formatCode="h"/><cellXfs><xf/></cellXfs>`)
	f.Add(`<presentation><sldId r:id="sheet"/></presentation>`, `<sld show="0"><p><fld type="slidenum"/><t>a</t></p></sld>`, "")
	f.Add(`<document>`+item("1", "1", "a")+`</document>`, contractNumbering, contractStyles)
	r := newReader(f)
	f.Fuzz(func(t *testing.T, main, second, third string) {
		readOrRefuse(t, r, office(t, main, "sheet", second, "footnotes", second, "numbering", second, "styles", third, "sharedStrings", third))
	})
}

func FuzzFile(f *testing.F) {
	f.Add(fixture(f, "archive.zip"))
	f.Add(fixture(f, "old.doc")[:1024])
	f.Add(office(f, "<document/>"))
	r := newReader(f)
	f.Fuzz(func(t *testing.T, data string) {
		HEIFType([]byte(data))
		_, _ = sniff(strings.NewReader(data))
		readOrRefuse(t, r, data)
	})
}
