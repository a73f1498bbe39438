//go:build linux

package browser

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestNoRouteAnswersAStranger(t *testing.T) {
	p := newPhone(t)
	_, url := p.start("page", "--no-open")
	origin, secret, _ := strings.Cut(url, "/#")
	port, token := origin[strings.LastIndex(origin, ":"):], p.cli("token")
	source, err := os.ReadFile("../../page/routes.go")
	must(t, err)
	routes := regexp.MustCompile(`(?m)^\t\t"([a-z-]+)": `).FindAllStringSubmatch(string(source), -1)
	if len(routes) < 15 {
		t.Fatalf("found only the routes %q", routes)
	}
	for _, route := range routes {
		address := origin + "/api/" + route[1]
		for _, headers := range [][]string{
			{},
			{"X-Secret", secret[1:]},
			{"X-Secret", token, "Authorization", "Bearer " + token},
			{"Cookie", "X-Secret=" + secret},
			{"X-Secret", secret, "Origin", "http://127.0.0.1:1"},
			{"X-Secret", secret, "Origin", "null"},
			{"X-Secret", secret, "Host", "rebound.example" + port},
			{"X-Secret", secret, "Host", "rebound.example" + port, "Origin", "http://rebound.example" + port},
		} {
			if status, reply := send(t, http.MethodPost, address, "{}", headers...); status != http.StatusForbidden {
				t.Errorf("%s with %q gives %d: %s", route[1], headers, status, reply)
			}
		}
		for _, method := range []string{http.MethodGet, http.MethodOptions} {
			if status, _ := send(t, method, address, "{}", "X-Secret", secret); status < 400 {
				t.Errorf("%s of %s gives %d", method, route[1], status)
			}
		}
		if status, _ := send(t, http.MethodPost, address, "{", "X-Secret", secret); status != http.StatusBadRequest {
			t.Errorf("%s takes half a request with %d", route[1], status)
		}
	}
	if log := p.cli("log"); log != "" {
		t.Errorf("something was done:\n%s", log)
	}
	if _, reply := send(t, http.MethodPost, origin+"/api/now", "{}", "X-Secret", secret, "Origin", origin); !strings.Contains(reply, `"locked":false`) {
		t.Errorf("the owner gets %s", reply)
	}
	if reply := p.call(secret, "list_dir", nil); reply != "Unauthorized" {
		t.Errorf("the page's secret opens the daemon: %s", reply)
	}
}
