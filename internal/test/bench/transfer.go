package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// transfers measures push and pull of 2 GB beside curl, both over TLS on loopback.
func (b *bench) transfers() {
	const size = "2000000000"
	phone := b.daemon()
	defer phone.stop()
	laptop := b.newHome()
	defer os.RemoveAll(laptop)
	defer os.RemoveAll(phone.home)
	var peak float64 // of the laptop's program, in KiB
	run := func(home string, argv ...string) string {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir, cmd.Env = home, []string{"HOME=" + home}
		out := must(cmd.Output())
		if argv[0] == b.binary {
			peak = max(peak, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss))
		}
		return string(out)
	}
	run(laptop, append([]string{b.binary}, strings.Fields(run(phone.home, b.binary, "pair"))[1:]...)...)
	files := strings.Replace(strings.TrimSuffix(phone.url, "/mcp"), "http:", "https:", 1) + "/files"
	curl := []string{"curl", "-fsSk", "-H", "Authorization: Bearer " + token}
	shell(`truncate -s "$1" "$2/source" "$3/source"`, size, laptop, phone.home)

	// Each run starts with no copy, and with nothing left for the disk to write.
	copyTo := func(copied string, argv ...string) time.Duration {
		shell(`sync`)
		began := time.Now()
		run(laptop, argv...)
		took := time.Since(began)
		expect(fmt.Sprint(must(os.Stat(copied)).Size()), size)
		check(os.Remove(copied))
		return took
	}
	heading("2 GB over TLS, best of two", "termux-mcp", "curl", "ratio", "peak on the laptop", "peak on the phone")
	compare := func(copied string, ours, curls []string) {
		peak = 0
		best, curlsBest := time.Hour, time.Hour
		for range 2 {
			best = min(best, copyTo(copied, append([]string{b.binary}, ours...)...))
			curlsBest = min(curlsBest, copyTo(copied, append(curl, curls...)...))
		}
		row("`"+ours[0]+"`", ms(best), ms(curlsBest), ratio(best, curlsBest), fmt.Sprintf("%.1f MiB", peak/1024), phone.mib("VmHWM"))
	}
	source, copied := phone.path("source"), phone.path("copy")
	compare(copied, []string{"push", "source", copied}, []string{"-T", "source", files + copied})
	compare(filepath.Join(laptop, "copy"), []string{"pull", source, "copy"}, []string{"-o", "copy", files + source})
}
