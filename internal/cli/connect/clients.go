package connect

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/laptop/bridge"
)

// serverName has only letters, as RikkaHub takes nothing but letters and digits.
const serverName = "termux"

// The URL parameters that clients need.
const (
	// In 2026-07-28 a closed connection cancels its call, so a cut could kill a command. Offered
	// only the older revisions, a client falls back to one, and cancels with a notification.
	survivesCuts = bridge.WholePages + "&revisions=legacy"
	// Clients built on the first TypeScript SDK hang for minutes when an event stream is cut, but
	// report a cut at once where no stream has begun.
	noStreams = survivesCuts + "&progress=off"
	// opencode cancels every call that has ended, and so also one whose connection was cut.
	noLateCancels = noStreams + "&cancel=connected"
)

// Client is a program that can use the daemon.
type Client struct {
	Name    string
	OnPhone bool // an Android app, which most likely runs beside the daemon
	Bridged bool // it cannot dial a LAN address, so it always needs the bridge and the pin
	query   string
	where   string
	text    func(Endpoint) string
}

// Clients lists the clients whose formats are known.
func Clients() []Client {
	return []Client{
		{Name: "claude-code", query: survivesCuts, text: claudeCode, where: "Run this where Claude Code is installed."},
		{
			Name: "claude-desktop", Bridged: true, text: untyped,
			where: "Add this to claude_desktop_config.json (Settings, Developer, Edit Config) and restart Claude.",
		},
		{Name: "codex", query: survivesCuts, text: codex, where: "Add this to ~/.codex/config.toml."},
		{Name: "cursor", query: noStreams, text: untyped, where: "Add this to ~/.cursor/mcp.json."},
		{Name: "gemini", query: noStreams, text: untyped, where: "Add this to ~/.gemini/settings.json."},
		{Name: "opencode", query: noLateCancels, text: openCode, where: "Add this to ~/.config/opencode/opencode.json."},
		{Name: "vscode", query: survivesCuts, text: vsCode, where: `Run "MCP: Open User Configuration" in VS Code and add this.`},
		{
			Name: "rikkahub", OnPhone: true, query: survivesCuts, text: rikkaHub,
			where: "In RikkaHub's MCP settings, choose import and paste this.",
		},
		{
			Name: "kelivo", OnPhone: true, query: survivesCuts, text: kelivo,
			where: "In Kelivo's MCP settings, open the JSON editor and add this entry. " +
				"Keep those that are there: saving replaces them all.",
		},
		{Name: "curl", text: curl, where: "Run this to try the daemon."},
	}
}

// TakesBridge reports whether the client can start the bridge.
func (c Client) TakesBridge() bool { return !c.OnPhone && c.Name != "curl" }

// Config returns the text to paste, and advice on what to do with it.
func (c Client) Config(e Endpoint) (text string, advice []string) {
	e.query = c.query
	if c.Bridged {
		e.HTTPS, e.Trusted = true, false
	}
	advice = []string{c.where}
	switch {
	case e.Bridge != "" || !e.pinned():
	case c.OnPhone:
		advice = append(advice, "The app cannot verify this certificate, and will refuse it. "+
			"Run it on this device, or give the daemon a trusted one with MCP_TLS_CERT.")
	case c.TakesBridge():
		advice = append(advice, "That computer needs its own copy of termux-mcp. "+
			"If the client does not find it, give its full path as the command.",
			"`termux-mcp pair` sets this up with less to copy.")
	}
	return c.text(e), advice
}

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
