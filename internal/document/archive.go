package document

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"strings"

	"termux-mcp/internal/base/spelling"
	"termux-mcp/internal/base/units"
)

// The limits that keep a document within Memory.
const (
	maxDirectory = 4 << 20 // an archive's list of members
	maxTextBytes = 2 << 20 // one XML tag or text, one cell, or one page of a PDF
	maxIndex     = 8 << 20 // all that is looked up later: links between parts, formats, the offsets of strings
	entryBytes   = 64      // what an entry of such an index takes beside its text
)

// An archive is a ZIP file being read. Office's documents are archives of XML parts that link to each other.
type archive struct {
	*output
	ctx         context.Context
	members     map[string]*zip.File // by name in lower case, as Office ignores case
	inflated    int64
	maxInflated int64
	reserved    int
}

func (r *Reader) archiveText(ctx context.Context, f io.ReaderAt, size int64, out *output) Kind {
	directory := &limitedReaderAt{f, maxDirectory}
	z, err := zip.NewReader(directory, size)
	directory.left = math.MaxInt64
	a := &archive{output: out, ctx: ctx, members: map[string]*zip.File{}, maxInflated: cmp.Or(r.MaxInflated, 256<<20)}
	if err != nil {
		a.failToParse("its list of members", err)
		return ZIP
	}
	for _, member := range z.File {
		a.members[strings.ToLower(strings.ReplaceAll(member.Name, `\`, "/"))] = member
	}
	main := a.links("").first("officeDocument")
	switch {
	case strings.HasSuffix(main, ".bin"):
		a.fail(ErrOldFormat)
	case len(z.File) > 0 && z.File[0].Name == "mimetype": // OpenDocument or EPUB, whose members are of no use to a reader
		a.fail(ErrNotDocument)
	case main != "":
		p := a.open(main)
		p.next()
		switch p.tag {
		case "document":
			a.word(p)
			return Word
		case "presentation":
			a.presentation(p)
			return PowerPoint
		case "workbook":
			a.workbook(r, p)
			return Excel
		}
	}
	for _, member := range z.File {
		name := spelling.Line(spelling.Show(member.Name))
		a.write(fmt.Sprintf("%d %s %s\n", member.UncompressedSize64, member.Modified.Format("2006-01-02T15:04"), name))
	}
	return ZIP
}

// limitedReaderAt bounds what package zip reads, since that holds the whole list of members in memory.
type limitedReaderAt struct {
	r    io.ReaderAt
	left int64
}

func (r *limitedReaderAt) ReadAt(b []byte, offset int64) (int, error) {
	if r.left -= int64(len(b)); r.left < 0 {
		return 0, limit("%s for an archive's list of members", units.Size(maxDirectory))
	}
	return r.r.ReadAt(b, offset)
}

// failToParse reports the document as damaged, unless the cause is a limit or the disk.
func (a *archive) failToParse(what string, err error) {
	if _, disk := errors.AsType[*fs.PathError](err); !disk && !errors.Is(err, ErrLimit) {
		err = fmt.Errorf("%w (%.80s: %.120s)", ErrDamaged, spelling.Line(what), err.Error())
	}
	a.fail(err)
}

// reserve counts memory that is held until the document has been read.
func (a *archive) reserve(size int) {
	if a.reserved += size; a.reserved > maxIndex {
		a.fail(limit("%s for a document's index of parts, formats and strings", units.Size(maxIndex)))
	}
}

// A link leads from one part to another. Its target is only ever looked up among the archive's members.
type link struct{ kind, target string }

type links struct {
	all  []link
	byID map[string]string
}

func (l links) first(kind string) string {
	for _, link := range l.all {
		if link.kind == kind {
			return link.target
		}
	}
	return ""
}

// links reads those of a part, or with "" those of the archive.
func (a *archive) links(from string) links {
	dir, name := path.Split(from)
	found, list := links{byID: map[string]string{}}, dir+"_rels/"+name+".rels"
	if a.members[list] == nil {
		return found
	}
	for p := a.open(list); p.next(); {
		if p.tag != "Relationship" || p.attr("TargetMode") == "External" {
			continue
		}
		id, kind, target := p.attr("Id"), p.attr("Type"), strings.ToLower(p.attr("Target"))
		if !path.IsAbs(target) {
			target = path.Join("/", dir, target)
		}
		a.reserve(2*entryBytes + len(id) + len(kind) + len(target))
		found.all, found.byID[id] = append(found.all, link{path.Base(kind), target[1:]}), target[1:]
	}
	return found
}

// A part is an XML member, read one tag at a time. Namespaces are ignored.
type part struct {
	*archive
	name       string
	tag        string // such as "p", or "/p" at its end
	attrs      []xml.Attr
	depth      int
	member     io.Reader
	decoder    *xml.Decoder
	pending    int  // about the memory that the unfinished token takes
	collecting bool // text between tags is added to collected
	collected  []byte
}

func (a *archive) open(name string) *part {
	const encrypted = 1
	p := &part{archive: a, name: name}
	switch member := a.members[name]; {
	case member == nil:
		a.failToParse(name, errors.New("this part is missing"))
	case member.Flags&encrypted != 0:
		a.fail(ErrEncrypted)
	default:
		var err error
		if p.member, err = member.Open(); err != nil { // It holds nothing but memory, so it need not be closed.
			a.failToParse(name, err)
		}
	}
	p.decoder = xml.NewDecoder(bufio.NewReader(p))
	return p
}

// Read inflates the part within the limits.
func (p *part) Read(b []byte) (int, error) {
	n, err := p.member.Read(b)
	// The decoder holds all of a tag's attributes at once, and each takes far more memory than its text.
	p.pending += n + entryBytes*bytes.Count(b[:n], []byte("="))
	p.inflated += int64(n)
	switch {
	case p.inflated > p.maxInflated:
		p.fail(limit("%s of unpacked XML", units.Size(p.maxInflated)))
	case max(p.pending, len(p.collected)) > maxTextBytes:
		p.fail(limit("%s for one tag or text", units.Size(maxTextBytes)))
	}
	p.fail(context.Cause(p.ctx))
	return n, cmp.Or(p.err, err)
}

// next moves to the next start or end of an element. It returns false at the end of the part, and after any error.
func (p *part) next() bool {
	for p.err == nil {
		token, err := p.decoder.RawToken()
		p.pending = 0
		switch token := token.(type) {
		case xml.StartElement:
			p.tag, p.attrs, p.depth = token.Name.Local, token.Attr, p.depth+1
			return true
		case xml.EndElement:
			p.tag, p.attrs, p.depth = "/"+token.Name.Local, nil, p.depth-1
			return true
		case xml.CharData:
			if p.collecting {
				p.collected = append(p.collected, token...)
			}
		case nil:
			if !errors.Is(err, io.EOF) || p.depth != 0 {
				p.failToParse(p.name, err)
			}
			return false
		}
	}
	return false
}

// within is next, until the element that started at this depth has ended.
func (p *part) within(depth int) bool { return p.depth >= depth && p.next() && p.depth >= depth }

// skipTo passes over the rest of the element that started at this depth.
func (p *part) skipTo(depth int) {
	for more := true; more; {
		more = p.within(depth)
	}
}

// skip passes over the element that has just started.
func (p *part) skip() { p.skipTo(p.depth) }

// collect adds the text of the element that has just started to collected.
func (p *part) collect() {
	p.collecting = true
	p.skip()
	p.collecting = false
}

// text is the text of the element that has just started.
func (p *part) text() string {
	p.collected = p.collected[:0]
	p.collect()
	return string(p.collected)
}

func (p *part) attr(name string) string {
	for _, a := range p.attrs {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// linkID is the attribute r:id, which may stand beside a plain id.
func (p *part) linkID() string {
	for _, a := range p.attrs {
		if a.Name.Local == "id" && a.Name.Space != "" {
			return a.Value
		}
	}
	return ""
}
