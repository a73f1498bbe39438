package document

import (
	"bufio"
	"errors"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"

	"termux-mcp/internal/base/units"
)

const (
	maxSheetColumns = 16384
	// maxBlankRows is how many empty rows in a run are written as empty lines.
	maxBlankRows = 20
)

var errNoString = errors.New("a cell refers to a string that is not there")

// A workbook is written as CSV, one sheet after the other. Rows pass straight through, so their number costs no memory.
type workbook struct {
	*archive
	from1904 bool     // the epoch of its dates; else 1900
	formats  []format // by a cell's style
	// Most of a workbook's text is in one table that cells refer to by number. It is copied to a file.
	strings     *os.File
	stringEnds  []uint32
	lacksValues bool
}

func (a *archive) workbook(r *Reader, p *part) {
	w, links := &workbook{archive: a}, a.links(p.name)
	var err error
	if w.strings, err = r.tempFile(); err != nil {
		a.fail(err)
		return
	}
	defer w.strings.Close()
	if name := links.first("styles"); name != "" {
		w.formats = readFormats(a.open(name))
	}
	if name := links.first("sharedStrings"); name != "" {
		w.readStrings(a.open(name))
	}
	for p.next() && p.tag != "/sheets" {
		switch p.tag {
		case "workbookPr":
			w.from1904 = p.attr("date1904") == "1" || p.attr("date1904") == "true"
		case "sheet":
			if state := p.attr("state"); state == "" || state == "visible" {
				a.heading("sheet %s", p.attr("name"))
			} else {
				a.heading("sheet %s, hidden", p.attr("name"))
			}
			if name := links.byID[p.linkID()]; p.linkID() != "" { // A module of macros is a sheet without a part.
				w.sheet(a.open(name))
				w.comments(name)
			}
		}
	}
	if w.lacksValues {
		a.remarks = append(a.remarks, "formulas that were saved without a value are shown as =FORMULA")
	}
}

func (w *workbook) readStrings(p *part) {
	file, end := bufio.NewWriter(w.strings), int64(0)
	for p.next() {
		if p.tag == "si" {
			n, err := file.WriteString(richText(p))
			w.fail(err)
			if end += int64(n); end > min(w.max, math.MaxUint32) {
				w.fail(limit("%s of text", units.Size(w.max)))
			}
			w.reserve(4)
			w.stringEnds = append(w.stringEnds, uint32(end))
		}
	}
	w.fail(file.Flush())
}

func (w *workbook) sharedString(p *part, number string) string {
	i, err := strconv.Atoi(number)
	if err != nil || i < 0 || i >= len(w.stringEnds) {
		w.failToParse(p.name, errNoString)
		return ""
	}
	var start uint32
	if i > 0 {
		start = w.stringEnds[i-1]
	}
	text := make([]byte, w.stringEnds[i]-start)
	_, err = w.strings.ReadAt(text, int64(start))
	w.fail(err)
	return string(text)
}

// richText joins the runs of the element that has just started.
func richText(p *part) string {
	p.collected = p.collected[:0]
	for depth := p.depth; p.within(depth); {
		switch p.tag {
		case "t":
			p.collect()
		case "rPh": // how a Japanese word is pronounced
			p.skip()
		}
	}
	return unescape(string(p.collected))
}

// escaped is how Excel writes a character that XML cannot hold.
var escaped = regexp.MustCompile(`_x00[0-9A-Fa-f]{2}_`)

func unescape(text string) string {
	if !strings.Contains(text, "_x00") {
		return text
	}
	return escaped.ReplaceAllStringFunc(text, func(code string) string {
		r, _ := strconv.ParseUint(code[4:6], 16, 8)
		if r < ' ' && r != '\t' && r != '\n' {
			return ""
		}
		return string(rune(r))
	})
}

// sheet keeps each value in its row and column, although a file leaves out what is empty.
func (w *workbook) sheet(p *part) {
	var row, column int         // of the current cell, from 1
	var lastRow, lastColumn int // of the latest value written
	for p.next() {
		switch p.tag {
		case "row":
			number, _ := strconv.ParseInt(p.attr("r"), 10, 24)
			row, column = max(row+1, int(number)), 0
		case "c":
			column = max(column+1, columnOf(p.attr("r")))
			value := w.cell(p)
			if value == "" {
				continue
			}
			if row > lastRow {
				w.endLine()
				w.blankRows(lastRow+1, row-1)
				lastRow, lastColumn = row, 1
			}
			if strings.ContainsAny(value, ",\"\r\n") {
				value = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
			}
			w.write(strings.Repeat(",", min(max(0, column-lastColumn), maxSheetColumns)))
			w.write(value)
			lastColumn = column
		}
	}
	w.endLine()
}

// comments writes those of a sheet, each after the name of its cell.
func (w *workbook) comments(sheet string) {
	held := w.reserved
	name := w.links(sheet).first("comments")
	if w.reserved = held; w.members[name] == nil {
		return
	}
	for p, first := w.open(name), true; p.next(); {
		if p.tag != "comment" {
			continue
		}
		if first {
			w.heading("comments")
			first = false
		}
		cell := p.attr("ref")
		w.write(cell + ": " + strings.ReplaceAll(strings.TrimSpace(richText(p)), "\n", " ") + "\n")
	}
}

func (w *workbook) blankRows(first, last int) {
	if count := last - first + 1; count > maxBlankRows {
		w.heading("rows %d to %d are empty", first, last)
	} else {
		w.write(strings.Repeat("\n", count))
	}
}

// columnOf gives 28 for AB7.
func columnOf(cell string) (column int) {
	for i := 0; i < min(len(cell), 3) && 'A' <= cell[i] && cell[i] <= 'Z'; i++ {
		column = 26*column + int(cell[i]-'A') + 1
	}
	return column
}

func (w *workbook) cell(p *part) string {
	kind := p.attr("t")
	style, _ := strconv.Atoi(p.attr("s"))
	var value, formula string
	for depth := p.depth; p.within(depth); {
		switch p.tag {
		case "v":
			value = p.text()
		case "f":
			formula = "=" + p.text()
		case "is":
			value = richText(p)
		}
	}
	switch {
	case value == "" && formula != "" && kind != "str": // The value of a formula may be an empty string.
		w.lacksValues = true
		return formula
	case value == "":
		return ""
	case kind == "s":
		return w.sharedString(p, value)
	case kind == "str":
		return unescape(value)
	case kind == "b" && value == "0":
		return "FALSE"
	case kind == "b":
		return "TRUE"
	case kind != "" && kind != "n":
		return value
	case 0 <= style && style < len(w.formats):
		return w.formats[style].show(value, w.from1904)
	}
	return plainNumber.show(value, w.from1904)
}
