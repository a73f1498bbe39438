package api

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
)

const listTimeoutFix = "try again, with Termux in the foreground"

// readList runs a command that prints an array. timeoutFix is the advice if that takes too long.
func readList[T any](ctx context.Context, c *Client, timeoutFix string, argv ...string) ([]T, error) {
	cmd := command{argv: argv, timeoutFix: timeoutFix, notOnPlay: true}
	if err := c.probeBefore(ctx, cmd); err != nil {
		return nil, err
	}
	list, _, err := runJSON(ctx, c, cmd, func(list []T) bool { return list != nil })
	return list, err
}

func (c *Client) notifications(ctx context.Context, _ int) ([]Message, bool, error) {
	type notification struct {
		When    string   `json:"when"`
		Package string   `json:"packageName"`
		Title   string   `json:"title"`
		Content string   `json:"content"`
		Lines   []string `json:"lines"`
	}
	// Without this access the app opens Android's settings, and never answers.
	const fix = "allow Termux:API in Android's settings under Notification access, which may have opened on the phone"
	ctx, cancel := context.WithTimeout(ctx, answerWait+answerWait/2)
	defer cancel()
	list, err := readList[notification](ctx, c, fix, "termux-notification-list")
	var rows []Message
	for _, n := range list {
		text := strings.TrimSpace(n.Content + "\n" + strings.Join(n.Lines, "\n"))
		if n.Title != "" || text != "" { // the others only hold a group together
			rows = append(rows, Message{When: n.When, App: n.Package, Name: n.Title, Text: text})
		}
	}
	slices.SortStableFunc(rows, func(a, b Message) int { return cmp.Compare(b.When, a.When) })
	return rows, false, err
}

func (c *Client) sms(ctx context.Context, count int) ([]Message, bool, error) {
	type sms struct {
		Received string `json:"received"`
		Type     string `json:"type"`
		Read     *bool  `json:"read"`
		Sender   string `json:"sender"`
		Number   string `json:"number"`
		Body     string `json:"body"`
	}
	list, err := readList[sms](ctx, c, listTimeoutFix, "termux-sms-list", "-l", strconv.Itoa(count))
	// The app calls the sender of an outgoing message "You", but a filter for a name should find both sides.
	senders := map[string]string{}
	for _, m := range list {
		if m.Type == "inbox" {
			senders[m.Number] = m.Sender
		}
	}
	var rows []Message
	for _, m := range slices.Backward(list) {
		if m.Type == "inbox" && m.Read != nil && !*m.Read {
			m.Type = "unread"
		}
		rows = append(rows, Message{When: m.Received, Kind: m.Type, Name: senders[m.Number], Number: m.Number, Text: m.Body})
	}
	return rows, len(list) >= count, err
}

func (c *Client) calls(ctx context.Context, count int) ([]Message, bool, error) {
	type call struct {
		Date     string `json:"date"`
		Type     string `json:"type"`
		Name     string `json:"name"`
		Number   string `json:"phone_number"`
		Duration string `json:"duration"`
	}
	list, err := readList[call](ctx, c, listTimeoutFix, "termux-call-log", "-l", strconv.Itoa(count))
	var rows []Message
	for _, m := range slices.Backward(list) {
		if m.Name == "UNKNOWN_CALLER" {
			m.Name = ""
		}
		rows = append(rows, Message{When: m.Date, Kind: strings.ToLower(m.Type), Name: m.Name, Number: m.Number, Duration: m.Duration})
	}
	return rows, len(list) >= count, err
}

// contacts have no time, and come in the order of their names.
func (c *Client) contacts(ctx context.Context, _ int) ([]Message, bool, error) {
	rows, err := readList[Message](ctx, c, listTimeoutFix, "termux-contact-list")
	return rows, false, err
}
