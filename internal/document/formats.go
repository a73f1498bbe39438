package document

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A format is what a cell's number stands for. A workbook stores a date as a count of days, which only the cell's
// format tells from any other number.
type format byte

const (
	plainNumber format = iota
	percentage
	date
	timeOfDay
	duration
)

// readFormats gives the format of each style.
func readFormats(p *part) (byStyle []format) {
	custom := map[int]format{}
	for inStyles := false; p.next() && p.tag != "/cellXfs"; {
		id, _ := strconv.Atoi(p.attr("numFmtId"))
		switch {
		case p.tag == "numFmt":
			p.reserve(entryBytes)
			custom[id] = formatOf(p.attr("formatCode"))
		case p.tag == "cellXfs":
			inStyles = true
		case p.tag == "xf" && inStyles:
			f, ok := custom[id]
			if !ok {
				f = builtIn(id)
			}
			p.reserve(1)
			byStyle = append(byStyle, f)
		}
	}
	return byStyle
}

// builtIn knows the formats that a file names only by number, among them the Chinese, Japanese, Korean and Thai dates.
func builtIn(id int) format {
	switch {
	case id == 9, id == 10:
		return percentage
	case id == 46, id == 79:
		return duration
	case 18 <= id && id <= 21, id == 32, id == 33, id == 45, id == 47:
		return timeOfDay
	case 14 <= id && id <= 22, 27 <= id && id <= 36, 50 <= id && id <= 58, 71 <= id && id <= 81:
		return date
	}
	return plainNumber
}

var (
	elapsed = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	// literals are the parts of a format's code that are shown as they are, or that choose a colour or a language.
	literals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]`)
)

func formatOf(code string) format {
	code = strings.ToLower(code)
	switch letters := literals.ReplaceAllString(code, ""); {
	case elapsed.MatchString(code):
		return duration
	case strings.ContainsAny(letters, "yd"):
		return date
	case strings.ContainsAny(letters, "hs"):
		return timeOfDay
	case strings.Contains(letters, "m"):
		return date
	case strings.Contains(letters, "%"):
		return percentage
	}
	return plainNumber
}

// show writes dates in ISO 8601's order, and numbers with the 15 digits that Excel shows.
func (f format) show(value string, from1904 bool) string {
	const day, lastDay = 24 * 60 * 60, 2958465 // 31 December 9999
	number, err := strconv.ParseFloat(value, 64)
	seconds := int64(math.Round(number * day))
	switch {
	case err != nil, f == plainNumber && !strings.ContainsAny(value, ".eE"):
		return value
	case f == percentage:
		return strconv.FormatFloat(100*number, 'g', 15, 64) + "%"
	case f == plainNumber, !(0 <= number && number <= lastDay):
		return strconv.FormatFloat(number, 'g', 15, 64)
	case f == duration, f == timeOfDay && seconds < day:
		return fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if from1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if number < 60 { // Excel counts a 29 February 1900, which never was.
		epoch = epoch.AddDate(0, 0, 1)
	}
	return strings.TrimSuffix(time.Unix(epoch.Unix()+seconds, 0).UTC().Format(time.DateTime), " 00:00:00")
}
