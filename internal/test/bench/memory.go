package main

import (
	"fmt"
	"image"
	"image/jpeg"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// settle is how long the daemon gets to hand memory back.
const settle = 10 * time.Second

func (b *bench) memory() {
	heading("work, on a fresh daemon", "peak", "10 s later", "of which its own")
	measure := func(work string, do func(d *server)) {
		d := b.daemon()
		defer os.RemoveAll(d.home)
		defer d.stop()
		do(d)
		time.Sleep(settle)
		row(work, d.mib("VmHWM"), d.mib("VmRSS"), d.mib("RssAnon"))
	}
	measure("none", func(*server) {})
	measure("100 small commands, writes and reads", func(d *server) {
		for range 100 {
			d.run("echo hi")
			d.call("write_file", args{"path": "f", "content": "hi"})
			d.call("read_file", args{"path": "f"})
		}
	})
	measure("500 MB of output, and reads from a 500 MB file", func(d *server) {
		huge := b.lines(10_000_000)
		expect(d.run("cat "+huge), "stdout_total_bytes=500000000")
		for _, offset := range []int{1, 9_000_000, -10} {
			d.call("read_file", args{"path": huge, "offset": offset})
		}
	})
	measure("2 GB up with `curl -T` and down with `curl -C -`, over TLS", func(d *server) {
		shell(`cd "$1"; head -c 2000000000 /dev/urandom > sent
			curl -fsSk -H "$3" -T sent "$2"
			curl -fsSk -H "$3" -r 0-999999999 -o back "$2"
			curl -fsSk -H "$3" -C - -o back "$2"
			cmp sent up; cmp sent back`,
			d.home, "https"+strings.TrimSuffix(d.url[len("http"):], "mcp")+"files"+d.path("up"), "Authorization: Bearer "+token)
	})
	measure("a 16 MB `write_file`", func(d *server) {
		d.call("write_file", args{"path": "f", "content": strings.Repeat("x", 16_000_000)})
	})
	measure("a 50-megapixel JPEG", func(d *server) { expect(d.call("read_file", args{"path": b.photo()}), "width=1568") })

	d := b.daemon()
	defer d.stop()
	for _, pty := range []bool{false, true} {
		d.call("run_command", args{"command": "sleep 300", "wait": 0, "pty": pty})
	}
	time.Sleep(settle)
	before := d.cpu()
	time.Sleep(time.Minute)
	fmt.Printf("\nCPU time in an idle minute, with two sleeping commands: %s.\n", ms(d.cpu()-before))
}

func (b *bench) photo() string {
	picture := image.NewYCbCr(image.Rect(0, 0, 8160, 6144), image.YCbCrSubsampleRatio420)
	for i := range picture.Y {
		picture.Y[i] = byte(i/97 + i*i>>9&15)
	}
	f := must(os.Create(filepath.Join(b.dir, "photo.jpg")))
	defer f.Close()
	check(jpeg.Encode(f, picture, nil))
	return f.Name()
}
