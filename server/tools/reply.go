package tools

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"termux-mcp/internal/base/remarks"
	"termux-mcp/internal/base/spelling"
	"termux-mcp/internal/picture"
)

// A result struct gives both reply forms. Its `json` tags name the fields. In text, the first
// line has each field that is not zero; the tag `text:"always"` keeps a zero, and `text:"-"`
// leaves the field to the payload.

// payloader is a result with a payload. Its method may first zero the fields that say nothing new.
type payloader interface{ payload() string }

// extras is embedded in a result that may come with a remark or a picture.
type extras struct {
	Note  string `json:"note,omitempty" text:"-"`
	image *picture.Image
}

func (e *extras) extra() *extras { return e }

func (e *extras) note(format string, args ...any) {
	e.Note = remarks.Join(e.Note, fmt.Sprintf(format, args...))
}

// form is how a result is written.
type form struct{ json, structured bool }

func render(value reflect.Value, f form) *mcp.CallToolResult {
	pointer := reflect.New(value.Type())
	pointer.Elem().Set(value)
	var extra extras
	if e, ok := pointer.Interface().(interface{ extra() *extras }); ok {
		extra = *e.extra()
	}
	reply := &mcp.CallToolResult{}
	var text string
	if f.json {
		text = toJSON(pointer.Interface())
		if f.structured {
			reply.RawStructuredContent = json.RawMessage(text)
		}
	} else {
		var payload string
		if t, ok := pointer.Interface().(payloader); ok {
			payload = t.payload()
		}
		text = joinLines(firstLine(pointer.Elem()), payload, bracket(extra.Note))
	}
	reply.Content = []mcp.Content{mcp.NewTextContent(text)}
	if extra.image != nil {
		reply.Content = append(reply.Content, mcp.NewImageContent(base64.StdEncoding.EncodeToString(extra.image.Data), extra.image.MIME))
	}
	return reply
}

// toJSON leaves & < > alone, where the library would show a model \u0026.
func toJSON(value any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // only a result type can be at fault; the caller recovers
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func firstLine(result reflect.Value) string {
	var pairs []string
	for _, field := range tagged(result.Type(), "json") {
		value, mode := result.FieldByIndex(field.Index), field.Tag.Get("text")
		if mode == "always" || mode == "" && !value.IsZero() {
			pairs = append(pairs, field.Name+"="+spelling.Word(fmt.Sprint(reflect.Indirect(value))))
		}
	}
	if len(pairs) == 0 {
		return "ok=true"
	}
	return strings.Join(pairs, " ")
}

func bracket(text string) string {
	if text == "" {
		return ""
	}
	return "[" + text + "]"
}

// joinLines puts each part that is not empty on a line of its own.
func joinLines(parts ...string) string {
	var out strings.Builder
	for _, part := range parts {
		if part != "" && out.Len() > 0 && !strings.HasSuffix(out.String(), "\n") {
			out.WriteByte('\n')
		}
		out.WriteString(part)
	}
	return out.String()
}

// rows writes each item as a line of key=value pairs.
func rows[T any](items []T) string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = firstLine(reflect.ValueOf(item))
	}
	return joinLines(lines...)
}
