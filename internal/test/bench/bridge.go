package main

import (
	"net/url"
	"strings"
	"time"
)

// bridge measures a call through a paired laptop's bridge beside one on a kept HTTP connection, over a slow link.
func (b *bench) bridge() {
	phone := b.daemon()
	defer phone.stop()
	link := relay(must(url.Parse(phone.url)).Host, 80*time.Millisecond)
	defer link.Close()
	laptop := b.newHome()
	code := strings.Fields(shell(`env -i HOME="$1" "$2" pair 2>/dev/null`, phone.home, b.binary))[3]
	shell(`env -i HOME="$1" "$2" pair "$3" "$4"`, laptop, b.binary, link.Addr().String(), code)
	phone.url = "http://" + link.Addr().String() + "/mcp"
	warm := launch(laptop, nil, b.binary, "bridge")
	defer warm.stop()

	call := func(s *server) { expect(s.run("echo hi"), "hi") }
	took := medians(21, func() { call(phone) }, func() { call(warm) }, func() {
		cold := launch(laptop, nil, b.binary, "bridge")
		defer cold.stop()
		call(cold)
	})
	heading("`echo hi` at an 80 ms round trip", "median", "against direct")
	row("direct, on a kept connection", ms(took[0]), "")
	row("through the bridge, warm", ms(took[1]), ratio(took[1], took[0]))
	row("through a new bridge", ms(took[2]), ratio(took[2], took[0]))
}
