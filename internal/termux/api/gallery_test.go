package api

import (
	"fmt"
	"strings"
	"testing"

	"termux-mcp/internal/termux/api/apitest"
)

func withGallery(t *testing.T, mode apitest.Mode, test func(*testing.T, *Gallery, *apitest.Phone)) {
	onFakeClock(t, mode, Options{}, func(t *testing.T, c *Client, phone *apitest.Phone) {
		test(t, &Gallery{Client: c, Shared: func(path string) bool { return strings.HasPrefix(path, "/sdcard") }}, phone)
	})
}

func TestABurstOfChangesOnSharedStorageIsOneScan(t *testing.T) {
	withGallery(t, apitest.Working, func(t *testing.T, g *Gallery, phone *apitest.Phone) {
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
	})
}

func TestAScanThatHangsIsNotTriedForEachChange(t *testing.T) {
	withGallery(t, apitest.NoApp, func(t *testing.T, g *Gallery, _ *apitest.Phone) {
		g.Changed([]string{"/sdcard/a"})
		g.Wait()
		g.Changed([]string{"/sdcard/b"})
		if paths := g.take(); len(paths) > 0 {
			t.Errorf("a scan of %q is due", paths)
		}
	})
}
