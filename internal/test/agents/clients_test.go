//go:build linux && amd64

package agents

import (
	"regexp"
	"strings"
	"testing"

	"termux-mcp/internal/test/testenv"
)

// client is one maker's agent.
type client struct {
	name   string // as `connect` knows it
	api    api
	prefix string // of our tools' names, as its model sees them
	// setUp installs it with what `connect` printed, and returns the command line of a run.
	setUp func(laptop *machine, printed, modelURL string) string
}

var claudeCode = client{
	name: "claude-code", api: anthropicAPI, prefix: "mcp__termux__",
	setUp: func(laptop *machine, printed, modelURL string) string {
		laptop.install("claude", "node_modules/@anthropic-ai/claude-code-linux-x64/claude")
		laptop.env = append(laptop.env, "ANTHROPIC_BASE_URL="+modelURL, "ANTHROPIC_API_KEY=dummy",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1")
		laptop.run(printed)
		return "claude -p go --allowedTools mcp__termux"
	},
}

// codexApproves stands for a user who says yes to every call.
const codexApproves = ` -c 'mcp_servers.termux.default_tools_approval_mode="approve"'`

var codex = client{
	name: "codex", api: openAIAPI, prefix: "mcp__termux__",
	setUp: func(laptop *machine, printed, modelURL string) string {
		laptop.install("codex", "node_modules/@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex")
		laptop.env = append(laptop.env, "SCRIPTED_KEY=dummy")
		laptop.write(".codex/config.toml", `model_provider = "scripted"
[analytics]
enabled = false
[model_providers.scripted]
name = "scripted"
base_url = "`+modelURL+`"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
`+printed)
		return "codex exec --skip-git-repo-check go" + codexApproves
	},
}

var gemini = client{
	name: "gemini", api: geminiAPI, prefix: "mcp_termux_",
	setUp: func(laptop *machine, printed, modelURL string) string {
		laptop.install("node", testenv.Need(laptop.t, "node"))
		laptop.install("gemini", "node_modules/.bin/gemini")
		laptop.write(".gemini/settings.json", `{"privacy": {"usageStatisticsEnabled": false},
			"security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},`+strings.TrimPrefix(printed, "{"))
		laptop.env = append(laptop.env, "GOOGLE_GEMINI_BASE_URL="+modelURL, "GEMINI_API_KEY=dummy",
			"GEMINI_CLI_NO_RELAUNCH=true") // or it starts Node twice
		return "gemini --model gemini-3-pro-preview --approval-mode yolo -p go"
	},
}

var openCode = client{
	name: "opencode", api: anthropicAPI, prefix: "termux_",
	setUp: func(laptop *machine, printed, modelURL string) string {
		laptop.install("opencode", "node_modules/opencode-linux-x64/bin/opencode")
		laptop.write(".config/opencode/opencode.json", printed)
		// Its deadline for a call is otherwise a minute.
		laptop.write("opencode.json", `{"experimental": {"mcp_timeout": 5000},
			"provider": {"anthropic": {"options": {"baseURL": "`+modelURL+`/v1", "apiKey": "dummy"}}}}`)
		laptop.env = append(laptop.env, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1")
		return "opencode run --title t go"
	},
}

// agent is a client at work on a phone.
type agent struct {
	client
	t     *testing.T
	phone *machine
	wire  *wire
	model *model
	group int // its process group
}

// way is how a client is connected.
type way string

const (
	overHTTP      way = "http"
	pinnedBridge  way = "bridge"
	bareTokenURL  way = "token-url" // typed by hand, with none of our parameters
	pairedAndAway way = "away"      // the phone leaves after pairing, before the client's first start
)

// configuration is what the user pastes into the client.
func (a *agent) configuration(laptop *machine, way way) string {
	connect := "termux-mcp connect " + a.name + " --address " + a.wire.address
	switch way {
	case overHTTP:
		return a.phone.run(connect)
	case pinnedBridge:
		return a.phone.run(connect + " --tls")
	case bareTokenURL:
		return "claude mcp add --transport http --scope user termux http://" + a.wire.address + "/mcp/" + a.phone.run("termux-mcp token")
	}
	code := strings.Fields(a.phone.run("termux-mcp pair"))[3]
	printed := laptop.run("termux-mcp pair " + a.wire.address + " " + code)
	a.wire.away.Store(true)
	return regexp.MustCompile(`# ` + a.name + `:.*\n([^#]*)`).FindStringSubmatch(printed)[1]
}

// launch starts a daemon and the client, and waits until that has asked its model for the first time.
func launch(t *testing.T, c client, way way) *agent {
	a := &agent{client: c, t: t, phone: newMachine(t), model: newModel(t, c.api)}
	a.wire = a.phone.serve()
	laptop := newMachine(t)
	a.group = laptop.start(c.setUp(laptop, a.configuration(laptop, way), a.model.url))
	a.model.result()
	if c.name == claudeCode.name {
		a.model.begin("ToolSearch", args{"query": "+termux", "max_results": 50})
		a.model.result()
	}
	return a
}

func (a *agent) begin(tool string, arguments args) { a.model.begin(a.prefix+tool, arguments) }

func (a *agent) call(tool string, arguments args) seen {
	a.t.Helper()
	a.begin(tool, arguments)
	return a.model.result()
}
