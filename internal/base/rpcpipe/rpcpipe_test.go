package rpcpipe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
)

// echo answers a request with its method. The method "wait" answers only once it is cancelled.
func echo(ctx context.Context, m Message, send func([]byte)) {
	if m.Method == "wait" {
		<-ctx.Done()
	}
	if m.ID != nil {
		send(fmt.Appendf(nil, `{"id":%s,"result":%q}`, m.ID, m.Method))
	}
}

func serve(t *testing.T, p *Pipe, lines ...string) string {
	t.Helper()
	var out strings.Builder
	if err := p.Serve(strings.NewReader(strings.Join(lines, "\n")), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEachLineGetsItsAnswer(t *testing.T) {
	const cancel = `{"method":"notifications/cancelled","params":{"requestId":1}}`
	const batches = `{"method":"initialize","params":{"protocolVersion":"2025-03-26"}}`
	large := strings.Repeat("x", 2<<20)
	for name, c := range map[string]struct {
		lines []string
		want  string
		count int
	}{
		"a BOM and CRLF":            {[]string{"\ufeff" + `{"id":1,"method":"a"}` + "\r", ""}, `{"id":1,"result":"a"}`, 1},
		"no method":                 {[]string{`{"id":1,"method":5}`}, "no method", 1},
		"no JSON":                   {[]string{"{"}, "not valid JSON", 1},
		"too long, with a first id": {[]string{`{"id":7,"params":{"a":"` + large + `"}}`}, `"id":7`, 1},
		"too long, with a last id":  {[]string{`{"params":{"a":"` + large + `"},"id":"z"}`}, `"id":"z"`, 1},
		"a large envelope":          {[]string{`{"id":7,"method":"a","params":{"a":"` + large[:300<<10] + `"}}`}, "256 KiB", 1},
		"too many values":           {[]string{`{"id":7,"method":"a","params":{"arguments":[` + strings.Repeat("0,", maxValues) + `0]}}`}, "JSON values", 1},
		"commas in a string":        {[]string{`{"id":7,"method":"a","params":{"arguments":"\"` + strings.Repeat(",", 2*maxValues) + `"}}`}, "result", 1},
		"cancelled":                 {[]string{`{"id":1,"method":"wait"}`, cancel}, "", 0},
		"an id that is in use":      {[]string{`{"id":1,"method":"wait"}`, `{"id":1,"method":"wait"}`, cancel}, "", 0},
		"an id used three times":    {[]string{`{"id":1,"method":"a"}`, `{"id":1,"method":"a"}`, `{"id":1,"method":"a"}`}, `"a"`, 3},
		"a batch too early":         {[]string{`[{"id":1,"method":"a"}]`}, "batches exist only", 1},
		"an empty batch":            {[]string{batches, `[]`}, "1 to 100", 1},
		"a batch of notifications":  {[]string{batches, `[{"method":"a"}]`}, "", 0},
		"a batch": {
			[]string{batches, `[{"id":1,"method":"a"},{"method":"b"},{"id":2,"method":"c"}]`},
			`[{"id":1,"result":"a"},{"id":2,"result":"c"}]`, 1,
		},
	} {
		got := serve(t, &Pipe{Limit: 1 << 20, Handle: echo}, c.lines...)
		if !strings.Contains(got, c.want) || strings.Count(got, "\n") != c.count {
			t.Errorf("%s: got %.300q, want %d lines with %q", name, got, c.count, c.want)
		}
	}
}

func TestAMessageWithoutItsTurnDoesNotRun(t *testing.T) {
	p := &Pipe{Limit: 100, Handle: func(context.Context, Message, func([]byte)) { t.Error("it ran") }}
	p.Reserve = func(context.Context, int64) (func(), error) { return nil, errors.New("busy") }
	if got := serve(t, p, `{"id":1,"method":"a"}`); !strings.Contains(got, "busy; this one did not run") {
		t.Error(got)
	}
}

func TestLargeArgumentsAreNeitherCopiedNorLeftInTheEnvelope(t *testing.T) {
	const start = `{"id":1,"method":"a","params":{"arguments":`
	raw := []byte(start + `{"a":"` + strings.Repeat("x", 5000) + `"},"name":"n"}}`)
	m, _ := Parse(raw)
	if got := string(m.Envelope()); got != start+`{},"name":"n"}}` || &m.Params.Arguments[0] != &raw[len(start)] {
		t.Errorf("%.100s", got)
	}
}

func FuzzMessage(f *testing.F) {
	f.Add(`{"id":1,"method":"a","params":{"arguments":"` + strings.Repeat("x", 1024) + `"}}`)
	f.Add(`[{"id":null},3]`)
	f.Fuzz(func(t *testing.T, raw string) {
		m, refusal := Parse([]byte(raw))
		_, batchRefusal := Split([]byte(raw))
		if refusal == nil && !json.Valid(m.Envelope()) || refusal != nil && !json.Valid(refusal) || batchRefusal != nil && !json.Valid(batchRefusal) {
			t.Errorf("%q gives %q, %q and %q", raw, m.Envelope(), refusal, batchRefusal)
		}
	})
}
