package tools

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"termux-mcp/internal/base/rpcpipe"
)

func findParam(params []param, name string) int {
	if i := slices.IndexFunc(params, func(p param) bool { return p.name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(params, func(p param) bool { return canonical(p.name) == canonical(name) })
}

// canonical folds case, separators and the names that other agents' tools use.
func canonical(name string) string {
	name = strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", ""))
	switch name {
	case "filepath", "file", "filename", "dirpath", "directory":
		return "path"
	case "oldstring", "oldstr":
		return "oldtext"
	case "newstring", "newstr":
		return "newtext"
	case "contents", "filetext":
		return "content"
	case "cmd":
		return "command"
	case "workdir", "workingdirectory":
		return "cwd"
	case "src":
		return "source"
	case "dest", "dst":
		return "destination"
	}
	return name
}

// respell turns the other forms in which models send an argument into the one that its schema asks for.
// What it cannot turn, it leaves for the decoder to refuse.
func (p param) respell(raw []byte) []byte {
	switch {
	case p.name == "content" && (raw[0] == '{' || raw[0] == '['):
		// A JSON file's content, sent as JSON. Indenting it keeps the order of its keys and the digits of its numbers.
		var text bytes.Buffer
		if len(raw) <= maxJSONContent && depthOf(raw) <= maxJSONDepth && json.Indent(&text, raw, "", "  ") == nil {
			return []byte(toJSON(text.String() + "\n"))
		}
	case p.field.Tag.Get("pairs") != "":
		var members map[string]rpcpipe.Part
		if !unwrap(raw, &members) {
			return raw
		}
		pairs := []string{}
		for _, name := range slices.Sorted(maps.Keys(members)) {
			value, ok := textOf(members[name])
			if !ok || strings.Contains(name, "=") {
				return raw
			}
			pairs = append(pairs, name+"="+value)
		}
		return []byte(toJSON(pairs))
	}
	return raw
}

// Indentation grows with the square of the depth, so content that is sent as JSON has limits of its own.
const (
	maxJSONContent = 1 << 20
	maxJSONDepth   = 32
)

func depthOf(raw []byte) (deepest int) {
	tokens := json.NewDecoder(bytes.NewReader(raw))
	tokens.UseNumber()
	for depth := 0; ; deepest = max(deepest, depth) {
		token, err := tokens.Token()
		switch {
		case err != nil:
			return deepest
		case token == json.Delim('{') || token == json.Delim('['):
			depth++
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
		}
	}
}
