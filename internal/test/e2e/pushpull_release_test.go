package e2e

import (
	"fmt"
	"testing"

	"termux-mcp/internal/test/testenv"
)

func TestPushAndPullWorkWithTheLastReleaseAtEitherEnd(t *testing.T) {
	slow(t)
	t.Parallel()
	for _, old := range []string{"phone", "laptop"} {
		t.Run(old, func(t *testing.T) {
			t.Parallel()
			phone, laptop := newHome(t), newHome(t)
			map[string]*home{"phone": phone, "laptop": laptop}[old].program = []string{testenv.Release(t, testenv.Release2)}
			d := phone.serve()
			address, code := d.offerPairing()
			laptop.cli(0, "pair", address, code)
			link := d.behindRelay(laptop)
			link.spent = link.cut

			for i, name := range []string{"~", "a b#?%41&", "deep/er/名", "deep/film"} {
				laptop.write("trip/"+name, seededBytes(byte(i), i<<20))
			}
			laptop.sh("mkdir trip/empty")
			out, _ := laptop.cli(0, "push", "trip", "~")
			contains(t, out, "Copied 4 files", d.path("trip"))
			laptop.sh(`diff -r trip "$1"`, d.path("trip"))

			for i := range 520 { // more than a page of list_dir
				d.write(fmt.Sprint("trip/many/", i), fmt.Sprint(i))
			}
			d.sh("touch -d '2017-06-01 12:00:00.5' trip/deep/film")
			link.holdAfter(1 << 19) // in the first large file
			laptop.cli(0, "pull", "trip", "back")
			contains(t, laptop.sh(`diff -r back "$1"; ls -l back/deep/film`, d.path("trip")), "2017")
			out, _ = laptop.cli(0, "pull", "trip/.", "back")
			contains(t, out, "Copied 0 files", "524 already there")
			_, errs := laptop.cli(1, "pull", "missing", ".")
			contains(t, errs, "no such file")
		})
	}
}
