package tools

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"termux-mcp/internal/base/chars"
)

// bulkBytes is the size from which a text bypasses mcp-go, and the size of the pieces in which it is encoded.
const bulkBytes = 32 << 10

// Bulk carries a reply's large texts past mcp-go, which would make seven copies of each while it encodes them.
// The library encodes a placeholder in each one's place, and the transport writes the result through Expand.
type Bulk struct {
	placeholder string
	parts       []func(io.Writer) error // in the order of their placeholders
}

// take returns a copy of the reply with placeholders in place of its large parts.
func (b *Bulk) take(reply *mcp.CallToolResult) *mcp.CallToolResult {
	if b == nil {
		return reply
	}
	small := *reply
	small.Content = slices.Clone(reply.Content)
	for i, content := range small.Content {
		switch content := content.(type) {
		case mcp.TextContent:
			content.Text = b.takeText(content.Text)
			small.Content[i] = content
		case mcp.ImageContent:
			content.Data = b.takeText(content.Data)
			small.Content[i] = content
		}
	}
	if raw := reply.RawStructuredContent; len(raw) >= bulkBytes {
		small.RawStructuredContent = json.RawMessage(toJSON(b.add(func(w io.Writer) error {
			_, err := w.Write(raw)
			return err
		})))
	}
	return &small
}

func (b *Bulk) takeText(text string) string {
	if len(text) < bulkBytes {
		return text
	}
	return b.add(func(w io.Writer) error { return writeString(w, text) })
}

func (b *Bulk) add(part func(io.Writer) error) (placeholder string) {
	if b.placeholder == "" {
		b.placeholder = rand.Text() // so that no file or output can hold it
	}
	b.parts = append(b.parts, part)
	return b.placeholder
}

// Expand writes an encoded message, with the large texts in place of their placeholders.
func (b *Bulk) Expand(w io.Writer, message []byte) error {
	for _, part := range b.parts {
		before, after, found := bytes.Cut(message, []byte(`"`+b.placeholder+`"`))
		if !found {
			break
		}
		if _, err := w.Write(before); err != nil {
			return err
		}
		if err := part(w); err != nil {
			return err
		}
		message = after
	}
	_, err := w.Write(message)
	return err
}

// writeString writes text as a JSON string, piece by piece.
func writeString(w io.Writer, text string) error {
	_, err := io.WriteString(w, `"`)
	for text != "" && err == nil {
		size := len(text)
		if size > bulkBytes {
			size = chars.Whole([]byte(text[:bulkBytes]))
		}
		quoted := toJSON(text[:size])
		_, err = io.WriteString(w, quoted[1:len(quoted)-1])
		text = text[size:]
	}
	if err == nil {
		_, err = io.WriteString(w, `"`)
	}
	return err
}

// encodedSize is about the size of a reply as JSON, in which one byte can take six.
func encodedSize(reply *mcp.CallToolResult) int64 {
	size := len(reply.RawStructuredContent)
	for _, content := range reply.Content {
		switch content := content.(type) {
		case mcp.ImageContent:
			size += len(content.Data)
		case mcp.TextContent:
			size += len(content.Text)
			for _, r := range content.Text {
				if r < ' ' && r != '\n' && r != '\t' || r == '\ufffd' {
					size += 5
				}
			}
		}
	}
	return int64(size)
}
