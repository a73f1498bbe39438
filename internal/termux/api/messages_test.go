package api

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"termux-mcp/internal/termux/api/apitest"
)

func TestEachListComesNewestFirst(t *testing.T) {
	c, _ := setUp(t, apitest.Working, Options{})
	want := map[string][]Message{
		"notifications": {
			{When: "2026-03-02 11:45:09", App: "org.example.chat", Name: "Book club", Text: "Moved to Friday"},
			{When: "2026-03-02 10:30:00", App: "org.example.mail", Name: "2 new messages", Text: "Invoice\nLunch?"},
		},
		"sms": {
			{When: "2026-03-02 11:02:10", Kind: "unread", Number: "PARCEL", Text: "Your parcel is in locker 12.\nCode 4821"},
			{When: "2026-03-02 09:20:31", Kind: "sent", Name: "Dentist", Number: "+12025550143", Text: "Yes"},
			{When: "2026-03-02 09:14:00", Kind: "inbox", Name: "Dentist", Number: "+12025550143", Text: "Can you come at 15:00 instead?"},
		},
		"calls": {
			{When: "2026-03-02 08:01:44", Kind: "missed", Number: "+12025550178", Duration: "00:00"},
			{When: "2026-03-01 16:40:02", Kind: "incoming", Name: "Dentist", Number: "+12025550143", Duration: "01:12"},
		},
		"contacts": {{Name: "Bäckerei", Number: "(202) 555-0110"}, {Name: "Dentist", Number: "+1 202-555-0143"}},
	}
	for _, what := range ListNames() {
		if got, err := c.Messages(t.Context(), what, "", 0); err != nil || !reflect.DeepEqual(got, Listing{Rows: want[what]}) {
			t.Errorf("%s: got %+v, %v", what, got, err)
		}
		got, err := c.Messages(t.Context(), what, "", 1)
		if err != nil || !got.More || len(got.Rows) != 1 || got.Rows[0].Text != want[what][0].Text {
			t.Errorf("%s, limit 1: got %+v, %v", what, got, err)
		}
	}
}

func TestAFilterFindsAnyFieldAndNeverLeavesTheProcess(t *testing.T) {
	c, phone := setUp(t, apitest.Working, Options{})
	for _, tc := range []struct {
		what, filter string
		rows         int
	}{
		{"sms", "dentist", 2}, {"sms", "unread", 1}, {"sms", "(202) 555-0143", 2}, {"sms", "4821", 1}, {"sms", "x --es from $(id)", 0},
		{"calls", "2026-03-01", 1}, {"calls", "MISSED", 1}, {"notifications", "lunch", 1}, {"notifications", "chat", 1},
		{"contacts", "BÄCK", 1}, {"contacts", "0202 5550143", 1}, {"contacts", "000", 0},
	} {
		if got, err := c.Messages(t.Context(), tc.what, tc.filter, 0); err != nil || len(got.Rows) != tc.rows {
			t.Errorf("%+v: got %+v, %v", tc, got, err)
		}
		if argv := lastCall(phone).Argv; strings.Contains(strings.Join(argv[1:], " "), tc.filter) && tc.filter != "000" {
			t.Errorf("ran %q", argv)
		}
	}
}

func TestAListSaysWhatItLeftOut(t *testing.T) {
	c, phone := setUp(t, apitest.Working, Options{})
	long := "long " + strings.Repeat("é", 900)
	var rows []string
	for i := range maxSearched + 1 {
		rows = append(rows, fmt.Sprintf(`{"type": "inbox", "number": null, "body": "message %d."}`, i))
	}
	phone.Rows("termux-sms-list", append(rows, `{"body": "`+long+`"}`)...)
	for _, tc := range []struct {
		filter      string
		limit, rows int
		more        bool
		note        string
	}{
		{"", 0, defaultRows, true, "Long texts"}, {"message", 9999, maxRows, true, "at most 100"},
		{"message 0.", 0, 0, false, "latest 1000"}, {"message 2.", 0, 1, false, "latest 1000"},
	} {
		got, err := c.Messages(t.Context(), "sms", tc.filter, tc.limit)
		if err != nil || len(got.Rows) != tc.rows || got.More != tc.more || !strings.Contains(got.Note, tc.note) {
			t.Errorf("%+v: got %d rows, %v, %q, %v", tc, len(got.Rows), got.More, got.Note, err)
		}
		if slices.ContainsFunc(got.Rows, func(m Message) bool { return len(m.Text) > textBytes/tc.rows+len("…") }) {
			t.Errorf("%+v: a long row", tc)
		}
	}
	if got, err := c.Messages(t.Context(), "sms", "long", 0); err != nil || got.Rows[0].Text != long {
		t.Errorf("one alone: got %+v, %v", got, err)
	}
}

func TestOnlyAnArrayIsAList(t *testing.T) {
	c, phone := setUp(t, apitest.Working, Options{})
	for _, output := range []string{"", "null", "{}", `[{"body": "cut of`, "[1]"} {
		phone.Reply("termux-sms-list", output)
		_, err := c.Messages(t.Context(), "sms", "", 0)
		wantError(t, err, Failed, "termux-sms-list")
	}
	phone.Reply("termux-sms-list", "[]")
	if got, err := c.Messages(t.Context(), "sms", "", 0); err != nil || len(got.Rows) > 0 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnSMSGoesToOneNumberWithItsTextOnStdin(t *testing.T) {
	c, phone := setUp(t, apitest.Working, Options{})
	for given, dialled := range map[string]string{
		"+1 (202) 555-0143": "+12025550143", "\u202a0202\u00a0555\u20110143\u202c": "02025550143",
		"202.555.0143\n": "2025550143", "7726": "7726",
	} {
		got, err := c.SendSMS(t.Context(), given, awkward)
		want := apitest.Call{Argv: []string{"termux-sms-send", "-n", dialled}, Stdin: awkward}
		if err != nil || got != dialled || !reflect.DeepEqual(lastCall(phone), want) {
			t.Errorf("%q: got %q, %v after %q", given, got, err, lastCall(phone))
		}
	}
}

func TestABadSMSOrListRunsNothing(t *testing.T) {
	c, phone := setUp(t, apitest.Working, Options{})
	for _, tc := range [][3]string{
		{"", "x", "one phone number"}, {"Dentist", "x", "contacts"}, {"5550100,5550101", "x", "one phone number"},
		{"2025550143 2025550178", "x", "one phone number"}, {"555/5550", "x", "one phone number"}, {"555 --ei slot 1", "x", "digits"},
		{"*21*5550100#", "x", "digits"}, {"+44 (0)20 7946 0000", "x", "(0)"},
		{"5550100", " ", "missing"}, {"5550100", "a\x00b", "NUL"}, {"5550100", strings.Repeat("é", maxSMS+1), "1600"},
	} {
		_, err := c.SendSMS(t.Context(), tc[0], tc[1])
		wantError(t, err, BadInput, tc[2])
	}
	_, err := c.Messages(t.Context(), "battery", "", 0)
	wantError(t, err, BadInput, "notifications, sms, calls, contacts")
	_, err = c.Messages(t.Context(), "sms", "", -1)
	wantError(t, err, BadInput, "limit")
	if calls := phone.Calls(); len(calls) > 0 {
		t.Errorf("ran %q", calls)
	}
}
