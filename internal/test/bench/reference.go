package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
)

// reference starts this program again as a server to compare with.
func (b *bench) reference() *server {
	return launch(b.dir, nil, must(os.Executable()), "-serve").listening()
}

// serveReference does the least that a server in another process can do with a request.
func serveReference() {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		must(io.Copy(io.Discard, r.Body))
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"ok"}]}}`)
	})
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Printf("http://%s/mcp\n", l.Addr())
	log.Fatal(http.Serve(l, handler))
}
