package server

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// head sends a request's head, and returns once the server has let it in and asks for the body.
func (b *testServer) head(request, token, length string) testConn {
	b.t.Helper()
	w := b.dial()
	fmt.Fprintf(w, "%s HTTP/1.1\r\nHost: x\r\nX-API-Key: %s\r\nExpect: 100-continue\r\n%s\r\n\r\n", request, token, length)
	contains(b.t, w.reply(), "100 Continue")
	return w
}

func TestABodyThatComesAfterARevokeDoesNothing(t *testing.T) {
	b := newTestServer(t)
	for _, request := range []string{"POST /mcp", "PUT /files" + b.dir + "/f"} {
		b.revoked.Store(false)
		w := b.head(request, laptopToken, fmt.Sprint("Content-Length: ", len(appendX)))
		b.revoked.Store(true)
		fmt.Fprint(w, appendX)
		contains(t, w.reply(), "401", "revoked", "close=true", "Www-Authenticate")
		if b.file("f") != "" {
			t.Errorf("%s ran", request)
		}
	}
	contains(t, b.log(), "refused 401")
}

func TestStalledRequestsHoldUpOnlyTheirOwnClientUntilItIsRevoked(t *testing.T) {
	b := newTestServer(t)
	stalled := []testConn{b.head("POST /mcp", notesToken, "Content-Length: 16777216"), b.head("POST /mcp", notesToken, "Transfer-Encoding: chunked")}
	fmt.Fprintf(stalled[1], "%x\r\n%s", 2*smallBody, make([]byte, smallBody+1))
	large := call("write_file", `{"path":"large","content":"`+strings.Repeat("x", 300<<10)+`"}`)
	eventually(t, "the client has used up its share", func() bool {
		return strings.HasPrefix(b.post("/mcp", large, "Authorization: Bearer "+notesToken), "503")
	})
	contains(t, b.post("/mcp", large), "bytes_written=307200")
	contains(t, b.post("/mcp", large, "Authorization: Bearer "+laptopToken), "bytes_written=307200")

	b.revoked.Store(true)
	for _, w := range stalled {
		contains(t, w.reply(), "401")
	}
}

func TestARevokeCutsOffADownload(t *testing.T) {
	b := newTestServer(t)
	const size = 1 << 30
	must(t, os.WriteFile(filepath.Join(b.dir, "f"), nil, 0o600))
	must(t, os.Truncate(filepath.Join(b.dir, "f"), size))
	w := b.dial().send("GET /files"+b.dir+"/f", "", "Authorization: Bearer "+notesToken)
	_, err := w.reader.Peek(1)
	must(t, err)
	b.revoked.Store(true)
	eventually(t, "the download has ended", func() bool { return strings.Contains(b.log(), "token revoked") })
	if got, _ := io.Copy(io.Discard, w.reader); got >= size {
		t.Error("all of it arrived")
	}
}

func TestOfEqualRequestsAtTheSameInstantOneIsNew(t *testing.T) {
	var known requests
	for id := range 2000 {
		key := requestKey{requestID: requestID{session: "s", id: fmt.Sprint(id)}}
		var got [4]*request
		var all sync.WaitGroup
		for i := range got {
			all.Go(func() {
				var s *attempt
				got[i], s = known.begin(t.Context(), &conn{}, key)
				close(s.returned)
			})
		}
		all.Wait()
		if got != [4]*request{got[0], got[0], got[0], got[0]} {
			t.Fatalf("request %d would run twice", id)
		}
	}
}
