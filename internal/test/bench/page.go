package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
)

// page measures the owner's page over a long history.
func (b *bench) page() {
	d := b.daemon()
	defer d.stop()
	var writers sync.WaitGroup
	for writer := range 20 {
		writers.Go(func() {
			for i := range 500 {
				d.call("write_file", args{"path": fmt.Sprint("notes/", writer, ".txt"), "content": fmt.Sprint(i)})
			}
		})
	}
	writers.Wait()
	// The log rotates before it has 100,000 lines, so its own are repeated in the older file.
	log := d.path(".local/state/termux-mcp/audit.log")
	shell(`for i in 1 2 3 4 5 6 7 8 9 10; do cat "$1"*; done | head -n 100000 >"$2"; mv "$2" "$1.1"`, log, d.path("lines"))
	var photo bytes.Buffer
	check(jpeg.Encode(&photo, image.NewYCbCr(image.Rect(0, 0, 4000, 3000), image.YCbCrSubsampleRatio420), nil))
	check(os.Mkdir(d.path("Camera"), 0o755))
	var photos []string
	for i := range 50 {
		photos = append(photos, d.path(fmt.Sprintf("Camera/%d.jpg", i)))
		check(os.WriteFile(photos[i], photo.Bytes(), 0o644))
	}
	change := field(d.call("delete_path", args{"paths": photos}), "change_id")

	before := d.mib("RssAnon")
	p := launch(d.home, nil, b.binary, "page", "--no-open").listening()
	defer p.stop()
	origin, secret, _ := strings.Cut(p.url, "/#")
	fetch := func(method, path string, body args) string {
		request := must(http.NewRequest(method, origin+path, bytes.NewReader(must(json.Marshal(body)))))
		request.Header.Set("X-Secret", secret)
		response, err := p.client.Do(request)
		check(err)
		defer response.Body.Close()
		return string(must(io.ReadAll(response.Body)))
	}
	step := 0
	times := medians(9,
		func() { expect(fetch(http.MethodPost, "/api/now", nil), `"locked":false`) },
		func() {
			expect(fetch(http.MethodPost, "/api/activity", args{"calls": 500}), "Deleted 50 photos from Camera")
		})
	thumbnails := medians(len(photos)-1, func() {
		expect(fetch(http.MethodPost, "/api/thumbnail", args{"change": change, "step": step}), "\xff\xd8")
		step++
	})
	size, files := 0, []string{""}
	for seen := map[string]bool{}; len(files) > 0; files = files[1:] {
		text := fetch(http.MethodGet, "/"+files[0], nil)
		size += len(text)
		for _, name := range regexp.MustCompile(`\w+\.(js|css|svg)\b`).FindAllString(text, -1) {
			if !seen[name] {
				seen[name], files = true, append(files, name)
			}
		}
	}

	heading("the page, with 10,000 changes and 100,000 log lines", "")
	row("the data of Now", ms(times[0]))
	row("the data of Activity", ms(times[1]))
	row("a thumbnail of a 12-megapixel photo that has none of its own", ms(thumbnails[0]))
	row("its peak memory, after 50 of those", p.mib("VmHWM"))
	row("its files", fmt.Sprint(size/1000, " KB"))
	row("the daemon's own memory, before; after", before+"; "+d.mib("RssAnon"))
}
