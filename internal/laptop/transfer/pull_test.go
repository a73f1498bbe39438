package transfer

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"termux-mcp/internal/laptop/link"
)

// pullFrom pulls /src from a stand-in for the phone, and returns the warnings.
func pullFrom(t *testing.T, phone http.HandlerFunc, local string) (Result, string) {
	server := httptest.NewServer(phone)
	defer server.Close()
	var warnings string
	transfer := &Transfer{
		Link: func() (*link.Link, error) { return link.ToURL(server.URL, "", "") },
		Warn: func(err error) { warnings += err.Error() + "\n" },
	}
	result, err := transfer.Pull(t.Context(), "/src", local)
	if err != nil {
		t.Fatal(err)
	}
	return result, warnings
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestANameFromThePhoneCannotLeadOutOfTheDestination(t *testing.T) {
	outside := t.TempDir()
	destination := filepath.Join(outside, "src")
	must(t, os.Mkdir(destination, 0o755))
	must(t, os.WriteFile(filepath.Join(outside, "precious"), []byte("mine"), 0o644))
	must(t, os.Symlink("..", filepath.Join(destination, "up")))
	must(t, os.Symlink("../precious", filepath.Join(destination, "linked")))

	rows := []string{`{"name":"up","type":"dir"}`, `{"name":"..","type":"dir"}`}
	for _, name := range []string{
		"../precious", "../new", outside + "/new", "up/new", "a/../../new", "", ".", "nul\x00", "linked", "fine",
	} {
		encoded, _ := json.Marshal(name)
		rows = append(rows, fmt.Sprintf(`{"name":%s,"type":"file"}`, encoded))
	}
	result, warnings := pullFrom(t, func(w http.ResponseWriter, r *http.Request) {
		call, _ := io.ReadAll(r.Body)
		listed := strings.Join(rows, ",")
		if strings.Contains(string(call), "/src/up") {
			listed = `{"name":"precious","type":"file"}`
		}
		switch r.Method {
		case http.MethodHead:
			w.WriteHeader(http.StatusConflict)
		case http.MethodPost:
			text, _ := json.Marshal(`{"entries":[` + listed + `]}`)
			fmt.Fprintf(w, `{"result":{"content":[{"text":%s}]}}`, text)
		default:
			fmt.Fprint(w, "theirs")
		}
	}, outside)

	names, _ := os.ReadDir(outside)
	precious, _ := os.ReadFile(filepath.Join(outside, "precious"))
	if len(names) != 2 || string(precious) != "mine" {
		t.Errorf("outside the destination are now %v, and precious holds %q", names, precious)
	}
	if result.Copied != 1 || result.Failed != len(rows) {
		t.Errorf("only `fine` should be copied, and the rest reported: %+v\n%s", result, warnings)
	}
}

func TestAPullGoesOnByItselfWhileEachTryGetsFurther(t *testing.T) {
	content := strings.Repeat("0123456789", 100)
	local := filepath.Join(t.TempDir(), "copy")
	pullFrom(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"one"`)
		http.ServeContent(cutShort{w}, r, "", time.Time{}, strings.NewReader(content))
	}, local)
	if got, _ := os.ReadFile(local); string(got) != content {
		t.Errorf("got %q", got)
	}
}

func TestATildeThatTheLaptopsShellExpandedMeansThePhonesHome(t *testing.T) {
	t.Setenv("HOME", "/Users/me")
	for status, want := range map[int]string{http.StatusNotFound: "/phone/notes", http.StatusConflict: "/Users/me/notes"} {
		phone := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/files/Users/me" {
				w.WriteHeader(status)
			}
			fmt.Fprint(w, `{"result":{"content":[{"text":"{\"path\":\"/phone\"}"}]}}`)
		}))
		defer phone.Close()
		transfer := &Transfer{Link: func() (*link.Link, error) { return link.ToURL(phone.URL, "", "") }}
		if got, err := transfer.absolute(t.Context(), "/Users/me/notes"); got != want {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

// cutShort sends only the start of a body.
type cutShort struct{ http.ResponseWriter }

func (w cutShort) Write(p []byte) (int, error) { return w.ResponseWriter.Write(p[:min(len(p), 300)]) }
