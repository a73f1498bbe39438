package api

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	keptPhotos  = 50
	photoPrefix = "termux-mcp-"
	photoSuffix = ".jpg"
)

type camera struct {
	ID     string          `json:"id"`
	Facing json.RawMessage `json:"facing"` // a number for an external camera
}

// photo takes a picture with the back or the front camera.
func (c *Client) photo(ctx context.Context, name string) (Result, error) {
	facing := cmp.Or(strings.ToLower(name), "back")
	if facing != "back" && facing != "front" {
		return Result{}, badInput("unknown camera "+excerpt(name), "use one of: back, front")
	}
	id, err := c.cameraID(ctx, facing)
	if err != nil {
		return Result{}, err
	}
	if err := acquire(ctx, c.cameraBusy, "camera"); err != nil {
		return Result{}, err
	}
	defer func() { <-c.cameraBusy }()
	path, err := newPhotoFile(c.opts.PhotoDir)
	if err != nil {
		return Result{}, err
	}
	const fix = "close other apps that use the camera, bring Termux to the foreground and try again"
	err = c.runSilent(ctx, command{argv: []string{"termux-camera-photo", "-c", id, path}, timeoutFix: fix, notOnPlay: true})
	if err == nil && !isJPEG(path) { // the app only logs a failure of the camera
		err = &Error{Failed, "termux-camera-photo saved no picture", fix}
	}
	if err != nil {
		os.Remove(path)
		return Result{}, err
	}
	prunePhotos(path)
	return Result{Path: path}, nil
}

// cameraID asks the phone, since 0 is the back camera and 1 the front one only by convention.
func (c *Client) cameraID(ctx context.Context, facing string) (string, error) {
	cameras, _, err := runJSON(ctx, c, command{argv: []string{"termux-camera-info"}, notOnPlay: true},
		func(list []camera) bool { return list != nil })
	if err != nil {
		return "", err
	}
	for _, cam := range cameras {
		if string(cam.Facing) == strconv.Quote(facing) && cam.ID != "" && !strings.ContainsAny(cam.ID, unquotedHazards) {
			return cam.ID, nil
		}
	}
	return "", &Error{Failed, "this phone lists no " + facing + " camera", "try the other of back and front"}
}

// newPhotoFile makes an empty private file with a name that sorts by time.
func newPhotoFile(dir string) (string, error) {
	failed := func(why, fix string) error {
		return &Error{Failed, "cannot save a photo in " + excerpt(dir) + ": " + why, fix}
	}
	const check = "check that folder and the free space"
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", failed(withoutPath(err), check)
	}
	// The script resolves the path, and then leaves it unquoted.
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", failed(withoutPath(err), check)
	}
	if !filepath.IsAbs(resolved) || strings.ContainsAny(resolved, unquotedHazards) {
		return "", failed(`termux-camera-photo needs an absolute path without spaces, *, ?, [ or \`,
			"use a folder with a plain path")
	}
	file, err := os.CreateTemp(resolved, photoPrefix+time.Now().UTC().Format("20060102-150405.000")+"-*"+photoSuffix)
	if err != nil {
		return "", failed(withoutPath(err), check)
	}
	file.Close()
	return file.Name(), nil
}

func isJPEG(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var magic [3]byte
	_, err = io.ReadFull(file, magic[:])
	return err == nil && magic == [3]byte{0xff, 0xd8, 0xff}
}

// prunePhotos deletes the oldest of our own photos beside the latest, which stays even if the clock went back.
// A failure only costs space.
func prunePhotos(latest string) {
	dir, name := filepath.Split(latest)
	entries, _ := os.ReadDir(dir)
	older := slices.DeleteFunc(entries, func(e os.DirEntry) bool {
		return e.Name() == name || !strings.HasPrefix(e.Name(), photoPrefix) || !strings.HasSuffix(e.Name(), photoSuffix)
	})
	for _, entry := range older[:max(len(older)-(keptPhotos-1), 0)] {
		os.Remove(filepath.Join(dir, entry.Name()))
	}
}
