package api

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"termux-mcp/internal/termux/api/apitest"
)

func galleryOn(t *testing.T, mode apitest.Mode, o Options) (*Gallery, *apitest.Phone) {
	c, phone := setUp(t, mode, o)
	return &Gallery{Client: c, Shared: func(path string) bool { return strings.HasPrefix(path, "/sdcard") }}, phone
}

func TestABurstOfChangesOnSharedStorageIsOneScan(t *testing.T) {
	g, phone := galleryOn(t, apitest.Working, Options{})
	g.Changed([]string{"/home/notes"})
	g.Wait()
	g.Changed([]string{"/sdcard/new $(x).jpg", "/home/notes", "/sdcard/old.jpg", "/sdcard/old.jpg"})
	g.Wait()
	var photos []string
	for i := range 3000 {
		photos = append(photos, fmt.Sprintf("/sdcard/DCIM/%d/IMG_%d.jpg", i%2, i))
	}
	g.Changed(photos)
	g.Wait()
	const want = `[{["termux-media-scan" "-r" "/sdcard/new $(x).jpg" "/sdcard/old.jpg"] ""} ` +
		`{["termux-media-scan" "-r" "/sdcard/DCIM/0" "/sdcard/DCIM/1"] ""}]`
	if got := fmt.Sprintf("%q", phone.Calls()); got != want {
		t.Errorf("ran %.500s", got)
	}
}

func TestAScanThatHangsIsNotTriedForEachChange(t *testing.T) {
	g, _ := galleryOn(t, apitest.NoApp, Options{Wait: 200 * time.Millisecond})
	g.Changed([]string{"/sdcard/a"})
	g.Wait()
	g.Changed([]string{"/sdcard/b"})
	if paths := g.take(); len(paths) > 0 {
		t.Errorf("a scan of %q is due", paths)
	}
}
