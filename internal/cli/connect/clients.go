package connect

import (
	"fmt"
	"slices"

	"termux-mcp/internal/laptop/bridge"
)

// The URL parameters that clients need.
const (
	wholePages = bridge.WholePages
	// In 2026-07-28 a closed connection cancels its call, so a cut could kill a command. Offered
	// only the older revisions, a client falls back to one, and cancels with a notification.
	survivesCuts = "revisions=legacy"
	// Clients built on the first TypeScript SDK hang for minutes when an event stream is cut, but
	// report a cut at once where no stream has begun.
	noStreams = "progress=off"
	// opencode cancels every call that has ended, and so also one whose connection was cut.
	noLateCancels = "cancel=connected"
)

// Client is a program that can use the daemon.
type Client struct {
	Name    string
	OnPhone bool // an Android app, which most likely runs beside the daemon
	Cloud   bool // it runs on its maker's servers, and so needs a tunnel
	Bridged bool // it cannot dial a LAN address, so it always needs the bridge

	needs  []string // URL parameters
	wait   int      // seconds that one wait may take, a little short of the client's deadline; 0 if it has none
	format func(Endpoint) string
	advice []string
}

const (
	phoneAppAdvice = "Tick the server for an assistant, or it shows no tools. " +
		"By default the app asks before no tool, not even send_sms."
	tunnelAdvice = "A quick tunnel gets a new name at each start. Change the host in the URL then; the token stays good."
)

// Clients lists the clients whose formats are known.
func Clients() []Client {
	usual := []string{wholePages, survivesCuts}
	firstSDK := []string{wholePages, survivesCuts, noStreams}
	return []Client{
		{Name: "claude-code", needs: usual, format: claudeCode, advice: []string{"Run this where Claude Code is installed."}},
		{Name: "claude-desktop", Bridged: true, wait: 50, format: untyped, advice: []string{
			"Add this to claude_desktop_config.json (Settings, Developer, Edit Config) and restart Claude.",
		}},
		{Name: "codex", needs: usual, format: codex, advice: []string{"Add this to ~/.codex/config.toml."}},
		{Name: "cursor", needs: firstSDK, format: untyped, advice: []string{"Add this to ~/.cursor/mcp.json."}},
		{Name: "gemini", needs: firstSDK, format: untyped, advice: []string{
			"Add this to ~/.gemini/settings.json.", "In a folder that you have not trusted, Gemini CLI shows it as disabled.",
		}},
		{Name: "opencode", needs: append(firstSDK, noLateCancels), wait: 50, format: openCode, advice: []string{
			"Add this to ~/.config/opencode/opencode.json.",
		}},
		{Name: "vscode", needs: usual, format: vsCode, advice: []string{`Run "MCP: Open User Configuration" in VS Code and add this.`}},
		{Name: "rikkahub", OnPhone: true, needs: usual, wait: 110, format: rikkaHub, advice: []string{
			"In RikkaHub's MCP settings, choose import and paste this.", phoneAppAdvice,
		}},
		{Name: "kelivo", OnPhone: true, needs: usual, wait: 25, format: kelivo, advice: []string{
			"In Kelivo's MCP settings, open the JSON editor and add this entry. Keep those that are there: saving replaces them all.",
			phoneAppAdvice, "Kelivo shows its model no images.",
		}},
		// Claude waits 240 s, but cloudflared ends a request after 125 s of silence.
		{Name: "claude-ai", Cloud: true, needs: usual, wait: 110, format: Endpoint.TokenURL, advice: []string{
			"On the web, add a custom connector to Claude with this URL and no sign-in.", tunnelAdvice,
		}},
		// ChatGPT's deadline is unknown, so this assumes the common minute.
		{Name: "chatgpt", Cloud: true, needs: usual, wait: 50, format: Endpoint.TokenURL, advice: []string{
			"On the web, add a custom connector to ChatGPT with this URL and no sign-in.", tunnelAdvice,
		}},
		{Name: "curl", format: curl, advice: []string{"Run this to try the daemon."}},
	}
}

func (c Client) parameters() []string {
	if c.wait == 0 {
		return slices.Clone(c.needs)
	}
	return slices.Concat(c.needs, []string{fmt.Sprint("wait=", c.wait)})
}

// TakesBridge reports whether the client can start the bridge.
func (c Client) TakesBridge() bool { return !c.OnPhone && !c.Cloud && c.Name != "curl" }

// Config returns the text to paste, and advice on what to do with it.
func (c Client) Config(e Endpoint) (text string, advice []string) {
	e.client, advice = c, slices.Clone(c.advice)
	switch {
	case e.Bridge != "" || !e.pinned() && !c.Bridged:
	case c.OnPhone:
		advice = append(advice, "The app cannot verify this certificate, and will refuse it. "+
			"Run it on this device, or give the daemon a trusted one with MCP_TLS_CERT.")
	case c.TakesBridge():
		advice = append(advice, "That computer needs its own copy of termux-mcp. "+
			"If the client does not find it, give its full path as the command.",
			"`termux-mcp pair` sets this up with less to copy.")
	}
	return c.format(e), advice
}
