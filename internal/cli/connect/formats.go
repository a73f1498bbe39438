package connect

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"

	"termux-mcp/internal/base/quote"
)

// serverName has only letters, as RikkaHub takes nothing but letters and digits.
const serverName = "termux"

// encode gives JSON. That of a printable string, or of a list of them, is valid TOML too.
func encode[T any](value T, indent string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(value) // strings into memory cannot fail
	return strings.TrimSpace(out.String())
}

// document is a client's JSON with our entry under key. A paired laptop prints the short entries
// of all clients, so each takes one line.
func document[T any](e Endpoint, key string, entry T) string {
	indent := "  "
	if e.Bridge != "" {
		indent = ""
	}
	return encode(map[string]map[string]T{key: {serverName: entry}}, indent)
}

func commandLine(words ...string) string {
	for i, word := range words {
		words[i] = quote.Shell(word)
	}
	return strings.Join(words, " ")
}

// untyped is for clients that tell the transport from the other fields.
func untyped(e Endpoint) string {
	s := e.desktop()
	s.Type = ""
	return document(e, "mcpServers", s)
}

func vsCode(e Endpoint) string { return document(e, "servers", e.desktop()) }

func openCode(e Endpoint) string {
	type entry struct {
		Type        string            `json:"type"`
		URL         string            `json:"url,omitempty"`
		Headers     map[string]string `json:"headers,omitempty"`
		Command     []string          `json:"command,omitempty"`
		Environment map[string]string `json:"environment,omitempty"`
	}
	s := e.desktop()
	if s.Command == "" {
		return document(e, "mcp", entry{Type: "remote", URL: s.URL, Headers: s.Headers})
	}
	return document(e, "mcp", entry{Type: "local", Command: append([]string{s.Command}, s.Args...), Environment: s.Env})
}

func rikkaHub(e Endpoint) string {
	s := e.direct()
	s.Type = "streamable_http"
	return document(e, "mcpServers", s)
}

func kelivo(e Endpoint) string {
	s := e.direct()
	return document(e, "mcpServers", server{Name: serverName, Type: "streamableHttp", BaseURL: s.URL, Headers: s.Headers})
}

// claudeCode keeps --env and --header away from the name, which they would take as one more value.
func claudeCode(e Endpoint) string {
	s := e.desktop()
	words := []string{"claude", "mcp", "add"}
	for key, value := range s.Env {
		words = append(words, "--env", key+"="+value)
	}
	words = append(words, "--transport", s.Type, "--scope", "user", serverName)
	if s.Command != "" {
		return commandLine(append(append(words, "--", s.Command), s.Args...)...)
	}
	words = append(words, s.URL)
	for key, value := range s.Headers {
		words = append(words, "--header", key+": "+value)
	}
	return commandLine(words...)
}

func codex(e Endpoint) string {
	s := e.desktop()
	text := "[mcp_servers." + serverName + "]\n"
	name, table := "http_headers", s.Headers
	if s.Command == "" {
		text += "url = " + encode(s.URL, "")
	} else {
		text += "command = " + encode(s.Command, "") + "\nargs = " + encode(s.Args, "")
		name, table = "env", s.Env
	}
	for key, value := range table {
		text += "\n" + name + " = { " + key + " = " + encode(value, "") + " }"
	}
	return text
}

func curl(e Endpoint) string {
	words := []string{"curl", "-sS", e.URL()}
	if e.pinned() {
		// -k drops only the check of the issuer; curl still insists on the key.
		key := sha256.Sum256(e.Cert.RawSubjectPublicKeyInfo)
		words = append(words, "-k", "--pinnedpubkey", "sha256//"+base64.StdEncoding.EncodeToString(key[:]))
	}
	if e.Token != "" {
		words = append(words, "-H", "Authorization: Bearer "+e.Token)
	}
	return commandLine(append(words, "-d",
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run_command","arguments":{"command":"echo hello"}}}`)...)
}
