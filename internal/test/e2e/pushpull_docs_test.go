package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheBackupInTheManualIsReal(t *testing.T) {
	d := start(t)
	laptop := d.pairedLaptop()
	for i, name := range []string{"Camera/1.jpg", "Camera/2.jpg", "Camera/3.jpg", ".thumbnails/1"} {
		d.write("shared/DCIM/"+name, seededBytes(byte(i), 5<<19))
	}
	d.sh("mkdir storage; ln -s ../shared/DCIM storage/dcim") // as termux-setup-storage does
	page, err := os.ReadFile("../../../docs/laptop.md")
	must(t, err)
	steps := regexp.MustCompile(`(?m)^\$ termux-mcp (pu(?:ll|sh) .*)\n(.*\n)`).FindAllStringSubmatch(string(page), -1)
	equal(t, len(steps), 3)
	for _, step := range steps {
		equal(t, laptop.sh(`"$@" `+step[1], laptop.program...), strings.ReplaceAll(step[2], "…", d.dir))
	}
}
