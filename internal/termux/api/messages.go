package api

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"termux-mcp/internal/base/chars"
	"termux-mcp/internal/base/remarks"
)

const (
	defaultRows = 20
	maxRows     = 100
	maxSearched = 1000 // of the latest SMS or calls, among which a filter looks
	textBytes   = 8000 // for the texts of all rows, in equal shares
	maxSMS      = 1600 // characters: ten plain messages, each of which may be charged
)

// Message is a notification, an SMS, a call or a contact. All but When and Kind is other people's text.
type Message struct {
	When     string `json:"when,omitempty" doc:"By the phone's clock"`
	Kind     string `json:"kind,omitempty" doc:"Such as inbox, unread, sent, incoming or missed"`
	App      string `json:"app,omitempty" doc:"The package that posted a notification"`
	Name     string `json:"name,omitempty" doc:"The contact, or a notification's title"`
	Number   string `json:"number,omitempty" doc:"The other party's number"`
	Duration string `json:"duration,omitempty" doc:"Of a call"`
	Text     string `json:"text,omitempty" doc:"What it says"`
}

// A lister returns the newest first. It may stop after count of them, and then says that there can be more.
type lister func(c *Client, ctx context.Context, count int) (rows []Message, more bool, err error)

// Listing is what Messages found.
type Listing struct {
	Rows []Message
	More bool // the limit left some out
	Note string
}

// Messages reads one of ListNames, the newest first. filter keeps the rows that hold it in any field, in any case.
// The filter is applied here, because the scripts would split it into arguments.
func (c *Client) Messages(ctx context.Context, what, filter string, limit int) (Listing, error) {
	f, err := find(listGroup, what)
	if err != nil {
		return Listing{}, err
	}
	if limit < 0 {
		return Listing{}, badInput(fmt.Sprintf("limit is %d", limit), fmt.Sprintf("give 1 to %d", maxRows))
	}
	if limit == 0 {
		limit = defaultRows
	}
	limit, filter = min(limit, maxRows), strings.TrimSpace(filter)
	count := limit + 1
	if filter != "" {
		count = maxSearched
	}
	ctx, cancel := c.withinWait(ctx)
	defer cancel()
	rows, mayBeMore, err := f.list(c, ctx, count)
	if err != nil {
		return Listing{}, err
	}
	rows = slices.DeleteFunc(rows, func(m Message) bool { return !m.holds(filter) })
	found := Listing{Rows: rows[:min(len(rows), limit)], More: len(rows) > limit}

	var notes []string
	if found.More && limit == maxRows {
		notes = append(notes, fmt.Sprintf("The limit is at most %d; use filter to reach the others.", maxRows))
	}
	if mayBeMore && !found.More {
		notes = append(notes, fmt.Sprintf("Only the latest %d were searched.", maxSearched))
	}
	if clipTexts(found.Rows) {
		notes = append(notes, "Long texts end in …; fewer rows, by filter or limit, show more of each.")
	}
	found.Note = remarks.Join(notes...)
	return found, nil
}

// clipTexts gives each row an equal share of textBytes, and reports whether any text was cut.
func clipTexts(rows []Message) (cut bool) {
	for i, row := range rows {
		rows[i].Text = chars.Clip(row.Text, textBytes/len(rows))
		rows[i].Name = chars.Clip(row.Name, 100)
		cut = cut || rows[i].Text != row.Text
	}
	return cut
}

func (m Message) holds(filter string) bool {
	// A number is written in many ways, and its national form has zeros where the other has a country code.
	digits := strings.TrimLeft(withoutPunctuation(filter), "+0")
	if digits != "" && strings.Contains(withoutPunctuation(m.Number), digits) {
		return true
	}
	all := strings.Join([]string{m.When, m.Kind, m.App, m.Name, m.Number, m.Text}, "\n")
	return strings.Contains(strings.ToLower(all), strings.ToLower(filter))
}

// withoutPunctuation drops what people put between digits, and the invisible marks that come with a copied number.
func withoutPunctuation(number string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.In(r, unicode.Pd, unicode.Cf) || strings.ContainsRune("().", r) {
			return -1
		}
		return r
	}, number)
}

// PlainNumber returns a phone number as digits, with its plus sign if it has one.
func PlainNumber(number string) (string, error) {
	plain := withoutPunctuation(number)
	if strings.Contains(number, "(0)") {
		return "", badInput(excerpt(number)+" has a (0), which only some callers dial", "leave it out after a country code")
	}
	if !regexp.MustCompile(`^\+?[0-9]{3,15}$`).MatchString(plain) {
		return "", badInput(excerpt(number)+" is not one phone number",
			"give 3 to 15 digits, with + before a country code; the contacts list has the number for a name")
	}
	return plain, nil
}

// SendSMS hands one message to Android, which says nothing of what becomes of it. It returns the number as it was dialled.
func (c *Client) SendSMS(ctx context.Context, number, text string) (string, error) {
	number, err := PlainNumber(number)
	if err != nil {
		return "", err
	}
	if n := utf8.RuneCountInString(text); n > maxSMS {
		return "", badInput(fmt.Sprintf("the text has %d characters, over the limit of %d", n, maxSMS), "shorten it")
	}
	if err := checkText(text); err != nil {
		return "", err
	}
	cmd, err := withText(text, "termux-sms-send", "-n", number)
	if err != nil {
		return "", err
	}
	cmd.notOnPlay, cmd.timeoutFix = true, "it may have been sent all the same, so read the sms list before you repeat it"
	ctx, cancel := c.withinWait(ctx)
	defer cancel()
	if err := c.probeBefore(ctx, cmd); err != nil {
		return "", err
	}
	return number, c.runSilent(ctx, cmd)
}
