//go:build linux

package browser

import (
	"net/http"
	"strings"
	"testing"
)

func TestWithBrokenSettingsThePageLocksButTakesNothingBack(t *testing.T) {
	p := newPhone(t)
	token := p.cli("token")
	_, id, _ := strings.Cut(p.call(token, "write_file", params{"path": "a", "content": "new"}), "change_id=")
	p.write(".config/termux-mcp/env", "MCP_TRASH_DAYS=many\n")
	_, url := p.start("page", "--no-open")
	origin, secret, _ := strings.Cut(url, "/#")
	for route, want := range map[string]string{"activity": "Created a in your home folder", "undo": "MCP_TRASH_DAYS", "lock": `"locked":true`} {
		request := asJSON(params{"id": strings.Fields(id)[0], "calls": 10})
		if _, reply := send(t, http.MethodPost, origin+"/api/"+route, string(request), "X-Secret", secret); !strings.Contains(reply, want) {
			t.Errorf("%s gives %s", route, reply)
		}
	}
	p.holds("a", "new")
}
