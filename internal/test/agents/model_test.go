//go:build linux && amd64

package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// args is a tool's arguments, or any other JSON object of a model's API.
type args = map[string]any

// api is one maker's way to talk to a model.
type api struct {
	// read finds the last tool result in a request. ours is false for an agent's side jobs, such as
	// making up a title.
	read func(body []byte) (last seen, ours bool)
	// answer is the stream of events in which the model calls a tool or, with no tool, ends its turn.
	answer func(id, tool string, a args) []args
}

// seen is what the model is shown of a tool's result.
type seen struct {
	text  string
	image bool
}

// model plays the model, and lets the test say what it does next.
type model struct {
	t       *testing.T
	url     string
	results chan seen
	answers chan []args
	api     api
	calls   int
}

func newModel(t *testing.T, api api) *model {
	m := &model{t: t, api: api, results: make(chan seen, 16), answers: make(chan []args)}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if r.Method != http.MethodPost || strings.Contains(r.URL.Path, "count") {
		http.NotFound(w, r)
		return
	}
	events := m.api.answer("aside", "", nil)
	if last, ours := m.api.read(body); ours {
		m.results <- last
		select {
		case events = <-m.answers:
		case <-m.t.Context().Done():
			return
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}

func encode(a args) string {
	text, _ := json.Marshal(a)
	return string(text)
}

// result waits for the agent to ask the model what to do next.
func (m *model) result() seen {
	m.t.Helper()
	select {
	case last := <-m.results:
		return last
	case <-time.After(patience):
		m.t.Fatal("the agent has not come back to the model")
		return seen{}
	}
}

// begin calls a tool, by the name that the agent gives it, and does not wait.
func (m *model) begin(tool string, a args) {
	m.calls++
	m.answers <- m.api.answer(fmt.Sprint("call_", m.calls), tool, a)
}

// content is a string or a list of parts, as Anthropic's and OpenAI's APIs both have it.
type content []part

type part struct {
	Type, Text string
	Content    content
}

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]part)(c))
}

func (c content) seen() (s seen) {
	for _, p := range c {
		s.text += p.Text + "\n"
		s.image = s.image || strings.HasSuffix(p.Type, "image")
	}
	return s
}

var anthropicAPI = api{
	read: func(body []byte) (last seen, ours bool) {
		var request struct {
			Tools    []json.RawMessage
			Messages []struct{ Content content }
		}
		_ = json.Unmarshal(body, &request)
		for _, message := range request.Messages {
			for _, p := range message.Content {
				if p.Type == "tool_result" {
					last = p.Content.seen()
				}
			}
		}
		return last, len(request.Tools) > 0
	},
	answer: func(id, tool string, a args) []args {
		block, delta, stop := args{"type": "text", "text": ""}, args{"type": "text_delta", "text": "done"}, "end_turn"
		if tool != "" {
			block = args{"type": "tool_use", "id": id, "name": tool, "input": args{}}
			delta, stop = args{"type": "input_json_delta", "partial_json": encode(a)}, "tool_use"
		}
		usage := args{"input_tokens": 1, "output_tokens": 1}
		message := args{"id": "msg_" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []args{}, "usage": usage}
		return []args{
			{"type": "message_start", "message": message},
			{"type": "content_block_start", "index": 0, "content_block": block},
			{"type": "content_block_delta", "index": 0, "delta": delta},
			{"type": "content_block_stop", "index": 0},
			{"type": "message_delta", "delta": args{"stop_reason": stop}, "usage": usage},
			{"type": "message_stop"},
		}
	},
}

// openAIAPI calls tools as Codex's models do: from a script, which passes the result on.
var openAIAPI = api{
	read: func(body []byte) (last seen, ours bool) {
		var request struct{ Input []struct{ Output content } }
		_ = json.Unmarshal(body, &request)
		for _, item := range request.Input {
			if item.Output != nil {
				last = item.Output.seen()
			}
		}
		return last, true
	},
	answer: func(id, tool string, a args) []args {
		item := args{"type": "message", "role": "assistant", "content": []args{{"type": "output_text", "text": "done"}}}
		if tool != "" {
			script := fmt.Sprintf(`for (const part of (await tools.%s(%s)).content) part.type == "image" ? image(part) : text(part.text)`,
				tool, encode(a))
			item = args{"type": "custom_tool_call", "call_id": id, "name": "exec", "input": script}
		}
		return []args{
			{"type": "response.created", "response": args{"id": id}},
			{"type": "response.output_item.done", "item": item},
			{"type": "response.completed", "response": args{"id": id}},
		}
	},
}

var geminiAPI = api{
	read: func(body []byte) (last seen, ours bool) {
		var request struct {
			Tools    []json.RawMessage
			Contents []json.RawMessage
		}
		_ = json.Unmarshal(body, &request)
		if len(request.Tools) == 0 {
			return last, false
		}
		var turn struct {
			Parts []struct {
				FunctionResponse struct {
					Response struct{ Output, Error string }
				}
			}
		}
		latest := request.Contents[len(request.Contents)-1]
		_ = json.Unmarshal(latest, &turn)
		for _, p := range turn.Parts {
			last.text += p.FunctionResponse.Response.Output + p.FunctionResponse.Response.Error
		}
		last.image = strings.Contains(string(latest), `"inlineData"`)
		return last, true
	},
	answer: func(_, tool string, a args) []args {
		p := args{"text": "done"}
		if tool != "" {
			p = args{"functionCall": args{"name": tool, "args": a}}
		}
		return []args{{"candidates": []args{{"content": args{"role": "model", "parts": []args{p}}, "finishReason": "STOP"}}}}
	},
}
