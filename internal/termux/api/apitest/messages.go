package apitest

import (
	"slices"
	"strings"
)

// tables is what the list commands print at first, with the fields and the order that the app gives them.
var tables = map[string][]string{
	"termux-sms-list": {
		`{"threadid": 4, "type": "inbox", "read": true, "sender": "Dentist", "address": "+12025550143", "number": "+12025550143", ` +
			`"received": "2026-03-02 09:14:00", "body": "Can you come at 15:00 instead?", "_id": 71}`,
		`{"threadid": 4, "type": "sent", "read": true, "sender": "You", "address": "+12025550143", "number": "+12025550143", ` +
			`"received": "2026-03-02 09:20:31", "body": "Yes", "_id": 72}`,
		`{"threadid": 9, "type": "inbox", "read": false, "address": "PARCEL", "number": "PARCEL", ` +
			`"received": "2026-03-02 11:02:10", "body": "Your parcel is in locker 12.\nCode 4821", "_id": 73}`,
	},
	"termux-call-log": {
		`{"name": "Dentist", "phone_number": "+12025550143", "type": "INCOMING", ` +
			`"date": "2026-03-01 16:40:02", "duration": "01:12", "sim_id": "1"}`,
		`{"name": "UNKNOWN_CALLER", "phone_number": "+12025550178", "type": "MISSED", ` +
			`"date": "2026-03-02 08:01:44", "duration": "00:00", "sim_id": null}`,
	},
	"termux-contact-list": {
		`{"name": "Bäckerei", "number": "(202) 555-0110"}`,
		`{"name": "Dentist", "number": "+1 202-555-0143"}`,
	},
	"termux-notification-list": {
		`{"id": 1, "tag": "", "key": "0|org.example.mail|1|null|10201", "group": "", "packageName": "org.example.mail", ` +
			`"title": "2 new messages", "content": "", "when": "2026-03-02 10:30:00", "lines": ["Invoice", "Lunch?"]}`,
		`{"id": 2, "tag": "", "key": "0|android|2|null|1000", "group": "", "packageName": "android", ` +
			`"title": "", "content": "", "when": "1970-01-01 01:00:00"}`,
		`{"id": 7, "tag": "", "key": "0|org.example.chat|7|null|10202", "group": "", "packageName": "org.example.chat", ` +
			`"title": "Book club", "content": "Moved to Friday", "when": "2026-03-02 11:45:09"}`,
	},
}

// Rows replaces what a list command, such as termux-sms-list, has to show. Each row is a JSON object on one line.
func (p *Phone) Rows(command string, rows ...string) {
	p.write("rows."+command, strings.Join(rows, "\n"))
}

// Notification is one that termux-notification was asked to show.
type Notification struct {
	Title, Text    string
	Button, Action string
	Ongoing        bool
}

// Notifications returns, by their ids, those that were shown with an id and not removed.
func (p *Phone) Notifications() map[string]Notification {
	shown := map[string]Notification{}
	for _, call := range p.Calls() {
		value := func(flag string) string {
			if i := slices.Index(call.Argv, flag); i >= 0 {
				return call.Argv[i+1]
			}
			return ""
		}
		switch id := value("--id"); {
		case call.Argv[0] == "termux-notification-remove":
			delete(shown, call.Argv[1])
		case id != "":
			ongoing := slices.Contains(call.Argv, "--ongoing")
			shown[id] = Notification{value("-t"), call.Stdin, value("--button1"), value("--button1-action"), ongoing}
		}
	}
	return shown
}
