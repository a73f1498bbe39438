package e2e

import (
	"fmt"
	"strings"
	"testing"

	"termux-mcp/internal/test/testenv"
)

func TestPromisedRoutesStay(t *testing.T) {
	d := start(t)
	d.write("file", "text")
	real := strings.NewReplacer("TOKEN", d.auth, "/PATH", d.path("file"))
	var offered []string
	for _, route := range []string{"/mcp", "/mcp/", "/mcp?replies=json", "/mcp/TOKEN", "/mcp/TOKEN/", "/files/PATH", "/healthz"} {
		for _, method := range []string{"GET", "HEAD", "POST", "PUT", "DELETE"} {
			got := d.request(method, real.Replace(route), message(1, "ping", nil), d.bearer(), "Mcp-Session-Id: any")
			if got.status < 300 {
				offered = append(offered, fmt.Sprint(method, " ", route, " answers ", got.status))
			}
		}
	}
	testenv.Promised(t, "testdata/promised-routes.txt", offered)
}
