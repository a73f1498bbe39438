package bridge

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"termux-mcp/internal/laptop/link"
)

// listTools asks through a new bridge, which turns to its cache after patience.
func listTools(t *testing.T, cache Cache, daemon http.HandlerFunc, patience time.Duration) string {
	t.Helper()
	server := httptest.NewServer(daemon)
	t.Cleanup(server.Close)
	b := New(Options{Link: func() (*link.Link, error) { return link.ToURL(server.URL, "", "") }, Cache: cache, Warn: func(error) {}})
	b.cacheAfter = patience
	var out strings.Builder
	if err := b.Serve(t.Context(), strings.NewReader(`{"jsonrpc":"2.0","id":7,"method":"tools/list"}`), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTheCacheAnswersForADaemonThatIsAwayButNotForOneThatRefuses(t *testing.T) {
	const list = `{"jsonrpc":"2.0","id":7,"result":{"tools":[{"name":"x"}]}}` + "\n"
	cache := Cache(filepath.Join(t.TempDir(), "new"))
	failsWith := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
	}
	expect := func(when, got, want string) {
		t.Helper()
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", when, got, want)
		}
	}
	expect("nothing cached", listTools(t, cache, failsWith(502), 0), "HTTP 502")
	expect("there", listTools(t, cache, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, list) }, 0), list)
	expect("a proxy has lost it", listTools(t, cache, failsWith(502), time.Minute), list)
	expect("revoked", listTools(t, cache, failsWith(401), time.Minute), "refused the token")
	expect("silent", listTools(t, cache, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }, 0), list)
	for _, damaged := range []string{"", "null", `{"tools":[`, "[]"} {
		if err := os.WriteFile(filepath.Join(string(cache), "tools-list.json"), []byte(damaged), 0o600); err != nil {
			t.Fatal(err)
		}
		expect("damaged", listTools(t, cache, failsWith(502), 0), "HTTP 502")
	}
}
