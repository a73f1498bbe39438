package history

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Since is a point in the past: a time, or the moment before the change with that ID.
type Since struct {
	Time time.Time
	ID   string
}

// IsZero reports whether no point is given.
func (s Since) IsZero() bool { return s.ID == "" && s.Time.IsZero() }

var (
	idForm   = regexp.MustCompile(`^\d+-[a-z0-9]{4}$`)
	spanForm = regexp.MustCompile(`^(\d{1,6}(?:\.\d+)?) ?(second|sec|s|minute|min|m|hour|hr|h|day|d|week|w)s?,? ?`)
	spans    = map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour, 'd': 24 * time.Hour, 'w': 7 * 24 * time.Hour}
)

// IsID reports whether text has the form of a change's id.
func IsID(text string) bool { return idForm.MatchString(text) }

// ParseSince reads a duration, a time of day, a date or a change's id. Times are in now's zone, and a time of day that
// is still to come means yesterday's.
func ParseSince(text string, now time.Time) (Since, error) {
	text = strings.TrimSpace(text)
	if IsID(text) {
		return Since{ID: text}, nil
	}
	if span, ok := parseSpan(strings.TrimSuffix(strings.ToLower(text), " ago")); ok {
		return Since{Time: now.Add(-span)}, nil
	}
	for _, layout := range []string{"15:04", "15:04:05", "3:04PM", "3:04 PM", "3PM", "3 PM"} {
		if t, err := time.Parse(layout, strings.ToUpper(text)); err == nil {
			t = time.Date(now.Year(), now.Month(), now.Day(), t.Hour(), t.Minute(), t.Second(), 0, now.Location())
			if t.After(now) {
				t = t.AddDate(0, 0, -1)
			}
			return Since{Time: t}, nil
		}
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return Since{Time: t}, nil
		}
	}
	const examples = "give a duration (90m, 2h, 3d), a time of day (14:30), a date (%s) or a change's id (12-k3xq)"
	return Since{}, fmt.Errorf("%.40q is no point in time; "+examples, text, now.Format("2006-01-02 15:04"))
}

func parseSpan(text string) (span time.Duration, ok bool) {
	const longest = 100 * 365 * 24 * time.Hour
	for ok = text != ""; text != ""; {
		part := spanForm.FindStringSubmatch(text)
		if part == nil || strings.TrimRight(part[0], ", ") == part[1]+"ms" {
			return 0, false
		}
		count, _ := strconv.ParseFloat(part[1], 64)
		span, text = time.Duration(min(float64(span)+count*float64(spans[part[2][0]]), float64(longest))), text[len(part[0]):]
	}
	return span, ok
}
