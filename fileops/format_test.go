package fileops

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// The record is spelled out, so that a change to the format or to fingerprints cannot go unnoticed.
func TestAHistoryInTheFirstFormatOpens(t *testing.T) {
	b := newBed(t)
	b.put("a b", "new")
	b.put(b.undoDir+"/changes/7.kept", "old")
	b.put(b.undoDir+"/changes/7.json", `{"id":"7-abcd","op":"edit","time":"2026-01-02T03:04:05Z","path":"`+b.dir+
		`/a%20b","before":"file:3:3f5dd4e5","after":"file:3:6be34445","kept":true,"content":true,"unsynced":true,"bytes":4096}`+"\n")
	b.takeBack("7-abcd")
	b.holds("a b", "old")
}

// The first release wrote these records, here without their times. DIR stands for its folder.
const firstFormat = `{"id":"1-mqnv","op":"edit","path":"DIR/f","before":"file:4:f817a89f","after":"file:4:96170874",` +
	`"kept":true,"content":true,"unsynced":true,"bytes":4096}
{"id":"2-l36c","op":"append","path":"DIR/f","before":"file:4:96170874","after":"file:8:7df326e8","size":4}
{"id":"4-bzej","op":"write","path":"DIR/new/deep/x","made":"DIR/new","after":"file:1:1b0ecf0b"}
{"id":"5-ozuo","op":"copy","path":"DIR/e","after":"folder:28f77b4a"}
{"id":"6-63fk","op":"move","path":"DIR/dd","from":"DIR/d","after":"folder"}
{"id":"7-4g24","op":"move","path":"DIR/n","from":"DIR/m","before":"file:2:5a72bdc8","after":"file:2:715fee0b",` +
	`"kept":true,"unsynced":true,"bytes":4096}
{"id":"8-nkhq","op":"delete","path":"DIR/dd","before":"folder","kept":true,"bytes":12288}
`

func TestEachKindOfChangeInTheFirstFormatIsUndoneAndRedone(t *testing.T) {
	b := newBed(t)
	for name, content := range map[string]string{"f": "two\nmore", "new/deep/x": "s", "e/s/g": "x\n", "n": "m\n"} {
		b.put(name, content)
	}
	for name, content := range map[string]string{"1.kept": "one\n", "7.kept": "n\n", "8.kept/s/g": "x\n"} {
		b.put(b.undoDir+"/changes/"+name, content)
	}
	for line := range strings.Lines(strings.ReplaceAll(firstFormat, "DIR", b.dir)) {
		b.put(fmt.Sprintf("%s/changes/%c.json", b.undoDir, line[len(`{"id":"`)]), line)
	}
	after := snapshot(t, b.dir)
	changes, _, err := b.Changes(10)
	must(t, err)
	var undos []string
	for _, c := range changes {
		undone, err := b.undo(c.ID, false)
		undos = append(undos, b.id(undone.Result, err))
	}
	for name, content := range map[string]string{"f": "one\n", "d/s/g": "x\n", "m": "m\n", "n": "n\n"} {
		b.holds(name, content)
	}
	b.lacks("new")
	b.lacks("e")
	for _, id := range slices.Backward(undos) {
		b.takeBack(id)
	}
	sameTree(t, after, b.dir)
}
