package document

import (
	"strconv"
	"strings"
)

// maxColumns is the most that a table of Word has.
const maxColumns = 63

// prose writes the paragraphs and tables of Word and PowerPoint, whose elements have the same names.
// A paragraph is a line, and a table's row is a line such as "| a | b |".
type prose struct {
	*archive
	numbering numbering

	labels  map[string]string // of the footnotes, endnotes and comments that the text refers to, by kind and id
	counts  map[string]int    // of those, by kind
	title   string            // a heading that is written only if text follows
	prefix  string            // a note's label, which goes before the next text
	marker  string            // a list's number or dash, which goes before the paragraph's text
	tables  int               // how many enclose the current element; inner ones are run into their cell
	span    int               // the columns of the current cell
	tracked bool              // a tracked change was seen
}

// labelPrefixes keep the three kinds of note apart: [^1], [^e1] and [^c1].
var labelPrefixes = map[string]string{"footnote": "", "endnote": "e", "comment": "c"}

func newProse(a *archive) *prose {
	return &prose{archive: a, labels: map[string]string{}, counts: map[string]int{}}
}

func (a *archive) word(body *part) {
	w, links := newProse(a), a.links(body.name)
	w.numbering = readNumbering(a, links)
	w.read(body)
	for _, kind := range []string{"footnotes", "endnotes", "comments", "diagramData", "header", "footer"} {
		w.linked(links, kind)
	}
	if w.tracked {
		a.remarks = append(a.remarks, "the document has tracked changes, and is shown as if all were accepted")
	}
}

func (a *archive) presentation(p *part) {
	w, slides := newProse(a), a.links(p.name)
	for number := 1; p.next() && p.tag != "/sldIdLst"; {
		if p.tag != "sldId" {
			continue
		}
		slide := a.open(slides.byID[p.linkID()])
		if slide.next(); slide.attr("show") == "0" {
			a.heading("slide %d, hidden", number)
		} else {
			a.heading("slide %d", number)
		}
		w.read(slide)
		held := a.reserved
		links := a.links(slide.name)
		w.linked(links, "diagramData")
		w.linked(links, "notesSlide")
		a.reserved = held
		number++
	}
}

// linked reads the parts of one kind under a heading.
func (w *prose) linked(from links, kind string) {
	w.title = strings.NewReplacer("diagramData", "diagram", "notesSlide", "notes").Replace(kind)
	for _, l := range from.all {
		if l.kind == kind {
			w.read(w.open(l.target))
		}
	}
	w.title = ""
}

func (w *prose) read(p *part) {
	for p.next() {
		switch p.tag {
		case "t":
			w.text(p.text())
		case "tab", "ptab":
			w.space("\t")
		case "noBreakHyphen":
			w.text("-")
		case "br", "cr":
			w.lineBreak()
		case "/p":
			w.marker = ""
			w.lineBreak()
		case "pPr":
			if item, deleted := readListItem(p); !deleted {
				w.marker = w.numbering.next(item)
			}
		case "footnoteReference", "endnoteReference", "commentReference":
			w.text(w.label(strings.TrimSuffix(p.tag, "Reference"), p.attr("id")))
		case "footnote", "endnote", "comment":
			w.note(p)
		case "ins", "moveTo":
			w.tracked = true
		case "del", "moveFrom":
			w.tracked = true
			p.skip()
		case "fld":
			if p.attr("type") == "slidenum" {
				p.skip()
			}
		case "Fallback", "rt", "tcPrChange": // a second copy for old programs, a pronunciation, a cell's former shape
			p.skip()
		case "txbxContent": // a text box, which is anchored inside a paragraph
			w.lineBreak()
		default:
			w.table(p)
		}
	}
	w.tables, w.prefix, w.marker = 0, "", ""
	w.endLine()
}

func (w *prose) text(text string) {
	if w.title != "" && strings.TrimSpace(text) == "" {
		return
	}
	if w.title != "" {
		w.heading("%s", w.title)
	}
	if w.prefix+w.marker != "" {
		text = w.marker + strings.TrimLeft(text, " \t")
	}
	if w.tables > 0 {
		text = cellEscaper.Replace(text)
	}
	w.write(w.prefix)
	w.write(text)
	w.title, w.prefix, w.marker = "", "", ""
}

var cellEscaper = strings.NewReplacer("|", `\|`, "\n", " ")

// space writes white space, except before a line's first text.
func (w *prose) space(space string) {
	if w.size > 0 && w.last != '\n' && w.last != ' ' {
		w.write(space)
	}
}

func (w *prose) lineBreak() {
	if w.tables > 0 {
		w.space(" ")
	} else {
		w.endLine()
	}
}

// label numbers the notes of each kind in the order in which the text refers to them, as Word does.
func (w *prose) label(kind, id string) string {
	if w.labels[kind+id] == "" {
		w.reserve(entryBytes + len(id))
		w.counts[kind]++
		w.labels[kind+id] = "[^" + labelPrefixes[kind] + strconv.Itoa(w.counts[kind]) + "]"
	}
	return w.labels[kind+id]
}

// note passes over one that nothing refers to, such as a separator or the footnote of a deleted sentence.
func (w *prose) note(p *part) {
	label := w.labels[p.tag+p.attr("id")]
	switch author := p.attr("author"); {
	case label == "":
		p.skip()
	case author != "":
		w.prefix = label + " (" + author + "): "
	default:
		w.prefix = label + ": "
	}
}

func (w *prose) table(p *part) {
	switch p.tag {
	case "tbl":
		w.lineBreak()
		w.tables++
	case "/tbl":
		w.tables--
	case "trPr":
		for depth := p.depth; p.within(depth); {
			if p.tag == "del" {
				w.tracked = true
				p.skipTo(depth - 1) // the whole row
			}
		}
	}
	if w.tables != 1 {
		return
	}
	switch p.tag {
	case "tc":
		if w.title != "" {
			w.heading("%s", w.title)
		}
		if w.title, w.span = "", 1; w.size == 0 || w.last == '\n' {
			w.write("|")
		}
		w.write(" ")
	case "gridSpan":
		w.span, _ = strconv.Atoi(p.attr("val"))
	case "/tc":
		w.write("|" + strings.Repeat(" |", min(max(w.span, 1), maxColumns)-1))
	case "/tr":
		w.endLine()
	}
}
