package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestTheGalleryFollowsChangesOnSharedStorage(t *testing.T) {
	h, phone := onPhone(t)
	h.write("sdcard/DCIM/a.jpg", "photo")
	h.write("storage/.keep", "")
	must(t, os.Symlink("../sdcard", h.path("storage/shared")))
	scans := func() (all []string) {
		for _, call := range phone.Calls() {
			if call.Argv[0] == "termux-media-scan" {
				all = append(all, strings.ReplaceAll(strings.Join(call.Argv[2:], " "), h.path("sdcard/"), ""))
			}
		}
		return all
	}
	d := h.serve()
	d.call("write_file", args{"path": "notes", "content": "not on shared storage"})
	id := d.call("move_path", args{"source": "storage/shared/DCIM/a.jpg", "destination": "storage/shared/DCIM/b.jpg"}).ChangeID
	eventually(t, "the move is scanned", func() bool { return len(scans()) > 0 })
	h.cli(0, "undo", id)
	if got, want := scans(), "/DCIM/a.jpg /DCIM/b.jpg"; !slices.Equal(got, []string{want, want}) {
		t.Errorf("scanned %q", got)
	}
}
