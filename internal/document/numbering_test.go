package document

import (
	"fmt"
	"testing"
)

const (
	contractNumbering = `<numbering><abstractNum abstractNumId="0">
		<lvl ilvl="0"><start val="1"/><numFmt val="upperRoman"/><lvlText val="Article %1."/></lvl>
		<lvl ilvl="1"><start val="1"/><numFmt val="decimal"/><isLgl/><lvlText val="%1.%2"/></lvl>
		<lvl ilvl="2"><start val="26"/><numFmt val="lowerLetter"/><lvlText val="(%3)"/></lvl>
		<lvl ilvl="3"><numFmt val="bullet"/><lvlText val="o"/></lvl></abstractNum>
		<num numId="1"><abstractNumId val="0"/></num><num numId="2"><abstractNumId val="0"/></num>
		<num numId="3"><abstractNumId val="0"/><lvlOverride ilvl="0"><startOverride val="49"/></lvlOverride></num></numbering>`
	contractStyles = `<styles><style styleId="H1"><pPr><numPr><numId val="1"/></numPr></pPr></style>
		<style styleId="H2"><basedOn val="H1"/><pPr><numPr><ilvl val="1"/></numPr></pPr></style>
		<style styleId="Loop"><basedOn val="Loop"/></style></styles>`
)

func paragraph(properties, text string) string {
	return "<p><pPr>" + properties + "</pPr><t>" + text + "</t></p>"
}

func item(list, level, text string) string {
	return paragraph(fmt.Sprintf(`<numPr><ilvl val=%q/><numId val=%q/></numPr>`, level, list), text)
}

func TestListsAndHeadingsShowTheirNumbers(t *testing.T) {
	var body, want string
	for _, c := range [][2]string{
		{paragraph(`<pStyle val="H1"/>`, "by style"), "Article I. by style\n"},
		{paragraph(`<pStyle val="H2"/>`, "by inherited style"), "1.1 by inherited style\n"},
		{item("1", "2", "from its start"), "(z) from its start\n"},
		{item("1", "3", "bullet"), "- bullet\n"},
		{item("1", "2", "past z"), "(aa) past z\n"},
		{`<p><pPr><pStyle val="H2"/><rPr><del/></rPr></pPr></p>`, ""},
		{item("1", "1", "after a deleted one"), "1.2 after a deleted one\n"},
		{`<p><pPr><pStyle val="H2"/></pPr></p><p><t>after an empty one</t></p>`, "after an empty one\n"},
		{`<p><pPr><pStyle val="H2"/></pPr><br/><t>on a new page</t></p>`, "1.4 on a new page\n"},
		{paragraph(`<pStyle val="H1"/><numPr><numId val="0"/></numPr>`, "turned off"), "turned off\n"},
		{item("2", "0", "continued"), "Article II. continued\n"},
		{item("2", "1", "restarted below"), "2.1 restarted below\n"},
		{item("3", "0", "set") + item("3", "0", "only once"), "Article XLIX. set\nArticle L. only once\n"},
		{item("9", "0", "unknown list"), "- unknown list\n"},
		{paragraph(`<pStyle val="Loop"/>`, "plain"), "plain\n"},
	} {
		body, want = body+c[0], want+c[1]
	}
	data := office(t, "<document>"+body+"</document>", "numbering", contractNumbering, "styles", contractStyles)
	if got, err := read(t, newReader(t), open(t, data)); got != want || err != nil {
		t.Errorf("%v\n%s", err, got)
	}
}
