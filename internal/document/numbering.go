package document

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

const (
	listLevels = 9
	bullet     = "- "
	// maxStyleDepth bounds a chain of styles that are based on each other, which may be a cycle.
	maxStyleDepth = 16
)

// numbering works out the numbers of Word's lists and headings. A document stores only the rules for counting them.
type numbering struct {
	lists  map[string]*list    // by numId
	styles map[string]listItem // by styleId
}

// A listItem is what a paragraph or a style says about its list. What it leaves empty comes from its style.
type listItem struct{ list, level, style string }

// A list is a w:num. It may change the levels of its sequence, and restart some of them where it is first used.
type list struct {
	*sequence
	levels   [listLevels]listLevel
	restarts [listLevels]bool
}

// A sequence is a w:abstractNum. The lists that share one continue each other's numbers.
type sequence struct {
	defaults [listLevels]listLevel
	numbers  [listLevels]int
	started  [listLevels]bool
}

type listLevel struct {
	start        int
	format, text string // such as lowerRoman and "%1.%2)"
	legal        bool   // every number in text is decimal
	continuous   bool   // a higher level does not restart it
}

func readNumbering(a *archive, from links) numbering {
	n := numbering{map[string]*list{}, map[string]listItem{}}
	if name := from.first("numbering"); a.members[name] != nil {
		n.readLists(a.open(name))
	}
	if name := from.first("styles"); a.members[name] != nil && len(n.lists) > 0 {
		for p := a.open(name); p.next(); {
			if id := p.attr("styleId"); p.tag == "style" {
				item, _ := readListItem(p)
				a.reserve(2*entryBytes + len(id+item.list+item.level+item.style))
				n.styles[id] = item
			}
		}
	}
	return n
}

func (n numbering) readLists(p *part) {
	const listBytes = listLevels * entryBytes
	sequences := map[string]*sequence{}
	l, levels, level := &list{}, new([listLevels]listLevel), 0 // those being read
	for p.next() {
		value := p.attr("val")
		p.reserve(len(value))
		switch p.tag {
		case "abstractNum":
			s, id := &sequence{}, p.attr("abstractNumId")
			p.reserve(listBytes + len(id))
			sequences[id], levels = s, &s.defaults
		case "num":
			p.reserve(listBytes + len(p.attr("numId")))
			l = &list{sequence: &sequence{}}
			n.lists[p.attr("numId")], levels = l, &l.levels
		case "abstractNumId":
			if s := sequences[value]; s != nil {
				l.sequence, l.levels = s, s.defaults
			}
		case "lvl", "lvlOverride":
			level = levelOf(p.attr("ilvl"))
		case "start", "startOverride":
			start, _ := strconv.ParseUint(value, 10, 15)
			levels[level].start = int(start)
			l.restarts[level] = l.restarts[level] || p.tag == "startOverride"
		case "numFmt":
			levels[level].format = value
		case "lvlText":
			levels[level].text = value
		case "isLgl":
			levels[level].legal = value != "0" && value != "false"
		case "lvlRestart":
			levels[level].continuous = value == "0"
		}
	}
}

func levelOf(text string) int {
	level, _ := strconv.Atoi(text)
	return min(max(level, 0), listLevels-1)
}

// readListItem reads the paragraph properties or the style that has just started.
func readListItem(p *part) (item listItem, deleted bool) {
	for depth := p.depth; p.within(depth); {
		switch p.tag {
		case "numId":
			item.list = p.attr("val")
		case "ilvl":
			item.level = p.attr("val")
		case "pStyle", "basedOn":
			item.style = p.attr("val")
		case "del", "moveFrom":
			deleted = true
		case "pPrChange": // the properties before a tracked change
			p.skip()
		}
	}
	return item, deleted
}

// next counts a paragraph, and returns what goes before its text: a number, a dash, or nothing outside a list.
func (n numbering) next(item listItem) string {
	for i := 0; i < maxStyleDepth && item.style != ""; i++ {
		style := n.styles[item.style]
		item = listItem{cmp.Or(item.list, style.list), cmp.Or(item.level, style.level), style.style}
	}
	l, level := n.lists[item.list], levelOf(item.level)
	switch {
	case item.list == "" || item.list == "0":
		return ""
	case l == nil:
		return bullet
	}
	for i := range listLevels {
		switch {
		case i <= level && !l.started[i], i == level && l.restarts[i]:
			l.numbers[i], l.started[i], l.restarts[i] = l.levels[i].start, true, false
		case i == level:
			l.numbers[i]++
		case i > level && !l.levels[i].continuous:
			l.started[i] = false
		}
	}
	if own := l.levels[level]; own.format == "bullet" || own == (listLevel{}) {
		return bullet
	}
	return l.label(level)
}

func (l *list) label(level int) string {
	text := fmt.Sprintf("%.200s ", l.levels[level].text)
	for i := range level + 1 {
		format := l.levels[i].format
		if l.levels[level].legal {
			format = "decimal"
		}
		text = strings.Replace(text, "%"+strconv.Itoa(i+1), formatNumber(l.numbers[i], format), 1)
	}
	return strings.TrimLeft(text, " ")
}

// formatNumber falls back on digits for the numerals of other scripts and for numbers in words.
func formatNumber(number int, format string) (text string) {
	switch {
	case format == "none":
		return ""
	case format == "decimalZero":
		return fmt.Sprintf("%02d", number)
	case strings.HasSuffix(format, "Letter") && 0 < number && number <= 30*26: // After z come aa and bb.
		text = strings.Repeat(string(rune('a'+(number-1)%26)), (number-1)/26+1)
	case strings.HasSuffix(format, "Roman") && 0 < number && number < 4000:
		values := []int{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1}
		for i, numeral := range strings.Fields("m cm d cd c xc l xl x ix v iv i") {
			text, number = text+strings.Repeat(numeral, number/values[i]), number%values[i]
		}
	default:
		return strconv.Itoa(number)
	}
	if strings.HasPrefix(format, "upper") {
		return strings.ToUpper(text)
	}
	return text
}
