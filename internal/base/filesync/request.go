package filesync

import (
	"errors"
	"io/fs"
	"net/url"
	"path"
	"strconv"
	"strings"
)

// Request opens a sync. It is the query of a POST to /files/ that upgrades its connection.
type Request struct {
	Push, DryRun bool
	Path         string // on the phone: absolute, from ~, or from the starting folder
	Inside       string // if Path is a folder, the Root is this name in it
	// Home is the laptop's, which its shell may have put in place of a ~. Unless the phone has it too, it stands for ~.
	Home string
	// From identifies the source of a push. A request that equals one whose link broke goes on with the same change.
	From string
	// ChangeID is what the push has made so far, which a daemon that has restarted adds to.
	ChangeID string
}

// Writes reports whether the sync may change the phone.
func (r Request) Writes() bool { return r.Push && !r.DryRun }

// Query encodes the request.
func (r Request) Query() string {
	return url.Values{
		"push": {strconv.FormatBool(r.Push)}, "dry_run": {strconv.FormatBool(r.DryRun)},
		"path": {r.Path}, "inside": {r.Inside}, "home": {r.Home}, "from": {r.From}, "change": {r.ChangeID},
	}.Encode()
}

// ParseRequest is the reverse of Query.
func ParseRequest(q url.Values) Request {
	return Request{
		q.Get("push") == "true", q.Get("dry_run") == "true", q.Get("path"), q.Get("inside"), q.Get("home"), q.Get("from"), q.Get("change"),
	}
}

// Locate finds the absolute path of the Root. expand gives the phone's path for "~" or ".". Only the failure of that,
// or of the link, is an error: what else is wrong with a path is for the sync to report.
func (r Request) Locate(expand func(start string) (string, error), stat func(path string) (Entry, error)) (root string, err error) {
	root = r.Path
	if rest, below := strings.CutPrefix(root+"/", r.Home+"/"); below && r.Home != "" {
		switch _, err := stat(path.Join("/", r.Home)); {
		case IsBroken(err):
			return "", err
		case errors.Is(err, fs.ErrNotExist):
			root = "~/" + rest
		}
	}
	start := "/"
	if first, _, _ := strings.Cut(root, "/"); first == "~" {
		start, err = expand("~")
		root = root[1:]
	} else if first != "" {
		start, err = expand(".")
	}
	root = path.Join(start, root)
	if err != nil || r.Inside == "" {
		return root, err
	}
	there, err := stat(root)
	if IsBroken(err) {
		return "", err
	}
	if there.Kind == Folder {
		root = path.Join(root, r.Inside)
	}
	return root, nil
}
