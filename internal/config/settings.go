// Package config holds the settings: one struct that gives the parser, the output of
// `termux-mcp config` and the table in the docs.
package config

// Settings is every setting. `default` describes a default that Load computes.
type Settings struct {
	Host           Host     `env:"MCP_HOST" envDefault:"0.0.0.0" doc:"Address to listen on. 127.0.0.1 keeps the daemon off the network."`
	Port           Count    `env:"MCP_PORT" envDefault:"8088" max:"65535" doc:"Port for both HTTP and HTTPS. 0 picks a free one."`
	AuthToken      Token    `env:"MCP_AUTH_TOKEN" default:"generated" doc:"The token: 16 or more printable ASCII characters. Commands do not inherit it."`
	NoAuth         Switch   `env:"MCP_NO_AUTH" envDefault:"off" doc:"Serve without a token. Anyone who reaches the port can then run commands."`
	AllowedHosts   Hosts    `env:"MCP_ALLOWED_HOSTS" default:"none" doc:"Host names to accept under MCP_NO_AUTH, besides localhost and IP addresses. Comma-separated."`
	AllowedOrigins Origins  `env:"MCP_ALLOWED_ORIGINS" default:"none" doc:"Web origins that may call the daemon from a browser. Comma-separated."`
	TLSCert        string   `env:"MCP_TLS_CERT" default:"self-signed" doc:"Your own certificate chain, a PEM file."`
	TLSKey         string   `env:"MCP_TLS_KEY" default:"self-signed" doc:"Its private key, a PEM file."`
	TLSOnly        Switch   `env:"MCP_TLS_ONLY" envDefault:"off" doc:"Refuse plain HTTP except from loopback."`
	Toolsets       Toolsets `env:"MCP_TOOLSETS" default:"shell,files, and device on Android" doc:"Tools to offer: shell, files, device, messages, screen, terminal or all. Comma-separated."`
	Replies        Replies  `env:"MCP_REPLIES" envDefault:"text" doc:"Reply form: text or json."`
	Cwd            string   `env:"TERMINAL_CWD" default:"the folder it started in" doc:"Where commands and relative paths start."`
	Shell          string   `env:"MCP_SHELL" default:"bash, or sh where there is none" doc:"If set, runs each command as SHELL -c COMMAND. A bare name is looked up in PATH."`
	Wait           Seconds  `env:"MCP_WAIT" envDefault:"25" doc:"Seconds that a call waits before it hands back a running session. Also bounds searches and device calls."`
	MaxRunning     Count    `env:"MCP_MAX_RUNNING" default:"24, and 12 on Android" min:"1" max:"1000" doc:"Commands at once. One more waits for a free slot, then is refused without having run."`
	MaxSessions    Count    `env:"MCP_MAX_SESSIONS" envDefault:"50" min:"1" max:"100000" doc:"Finished sessions kept, first in, first out."`
	TruncLimit     Size     `env:"MCP_TRUNC_LIMIT" envDefault:"8192" min:"16" max:"16777216" doc:"Most bytes of each of stdout and stderr in one command reply."`
	MaxOutputBytes Size     `env:"MCP_MAX_OUTPUT_BYTES" envDefault:"256M" min:"1" doc:"Output kept from the start of one stream. Its last 256 KiB are kept as well."`
	MaxSpoolBytes  Size     `env:"MCP_MAX_SPOOL_BYTES" envDefault:"1G" min:"1" doc:"Disk for the output of all sessions. The oldest finished go first."`
	ReadMaxLines   Count    `env:"MCP_READ_MAX_LINES" envDefault:"2000" min:"1" max:"1000000" doc:"Most lines in one read_file reply."`
	ReadMaxBytes   Size     `env:"MCP_READ_MAX_BYTES" envDefault:"51200" min:"16" max:"16777216" doc:"Most bytes in one read_file reply or diff."`
	MaxRequest     Size     `env:"MCP_MAX_REQUEST_BYTES" envDefault:"16M" min:"1024" max:"1073741824" doc:"Largest MCP message."`
	UndoBytes      Size     `env:"MCP_UNDO_BYTES" envDefault:"256M" doc:"Disk for undo, oldest dropped first. 0 turns undo off."`
	UndoCommands   Choice   `env:"MCP_UNDO_COMMANDS" envDefault:"auto" doc:"Keep what commands delete, overwrite or move, for undo: auto, on or off. auto is on where the kernel can and sudo is not lost by it: on Android, or as root."`
	TrashDays      Count    `env:"MCP_TRASH_DAYS" envDefault:"7" min:"1" max:"3650" doc:"Days that deleted files stay in the trash."`
	LegacyEncoding Encoding `env:"MCP_LEGACY_ENCODING" envDefault:"windows-1252" doc:"Encoding assumed for text that has no BOM and is not UTF-8: a WHATWG label such as gbk, shift_jis or windows-1251."`
	Notify         Switch   `env:"MCP_NOTIFY" envDefault:"on" doc:"Show a notification with a stop button while a command runs for over five seconds."`
	Serial         string   `env:"ANDROID_SERIAL" default:"the only one connected" doc:"The adb device that the screen tools use."`
	StateDir       string   `env:"MCP_STATE_DIR" default:"$XDG_STATE_HOME/termux-mcp, or ~/.local/state/termux-mcp" doc:"Holds the token, TLS key, sessions, undo history and log."`
	AllowDangerous Switch   `env:"ALLOW_DANGEROUS" envDefault:"off" doc:"Turn off the guard."`
	ShowSecrets    Switch   `env:"SHOW_SECRETS" envDefault:"off" doc:"Turn off masking in get_env and terminal_env."`
}

// TokenVar names the one setting that is a secret.
const TokenVar = "MCP_AUTH_TOKEN"
