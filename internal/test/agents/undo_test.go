//go:build linux && amd64

package agents

import (
	"fmt"
	"regexp"
	"testing"
)

func TestTheOwnerTakesBackAnAgentsRmOf300Photos(t *testing.T) {
	prepare(t)
	t.Parallel()
	a := launch(t, claudeCode, overHTTP)
	for i := range 300 {
		a.phone.write(fmt.Sprintf("DCIM/Camera/IMG_%04d.jpg", i), fmt.Sprint("the pixels of photo ", i))
	}
	const listing = "cd DCIM/Camera; ls -l --full-time; cat ./*"
	before := a.phone.run("touch -d 2021-07-01 DCIM/Camera/*; " + listing)

	reply := a.expect("deleted=300", "run_command", args{"command": "rm DCIM/Camera/*.jpg"})
	if left := a.phone.run("ls DCIM/Camera"); left != "" {
		t.Fatalf("the command left %.100s", left)
	}
	a.phone.run("termux-mcp undo " + regexp.MustCompile(`change_id=(\S+)`).FindStringSubmatch(reply)[1])
	if after := a.phone.run(listing); after != before {
		t.Errorf("the photos were:\n%.300s\nand are:\n%.300s", before, after)
	}
}
