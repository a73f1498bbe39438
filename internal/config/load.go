package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"github.com/caarlos0/env/v11"
)

// Sources are the inputs of Load.
type Sources struct {
	Flags   map[string]string   // by variable name
	Getenv  func(string) string `json:"-"`
	Home    string
	Cwd     string
	Shell   string // the platform's shell
	Android bool
}

// Config is the settings and where they came from.
type Config struct {
	Settings
	File     string  // the settings file, which need not exist
	Entries  []Entry // in the order of Settings
	Warnings []string
	sources  Sources
}

// Entry is one setting as it was given, the token masked.
type Entry struct {
	Name, Value string
	Source      string // flag, environment, the file and line, or FromDefault
	Default     string // in words
	Doc         string `json:"-"`
}

// The sources of a setting, besides a line of the settings file.
const (
	FromFlag        = "flag"
	FromEnvironment = "environment"
	FromDefault     = "default"
)

// Variables names every environment variable that bears on the settings.
func Variables() []string {
	names := []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME"}
	for field := range reflect.TypeFor[Settings]().Fields() {
		names = append(names, field.Tag.Get("env"))
	}
	return names
}

// Error is a bad setting.
type Error string

func (e Error) Error() string { return string(e) }

func newConfig(src Sources) *Config { return &Config{File: src.File(), sources: src} }

// File is the path of the settings file.
func (src Sources) File() string { return filepath.Join(src.xdg("XDG_CONFIG_HOME", ".config"), "env") }

// OnlyStateDir returns settings that hold the state folder alone, however wrong the others are:
// a slip in the settings file must not keep the owner from stopping an agent.
func OnlyStateDir(src Sources) *Config {
	c := newConfig(src)
	lines, _ := readAssignments(c.File)
	c.StateDir = c.Abs(c.chooseValues(lines)["MCP_STATE_DIR"])
	return c
}

// Load reads and checks the settings. A flag beats the environment, which beats the file.
func Load(src Sources) (*Config, error) {
	c := newConfig(src)
	lines, err := readAssignments(c.File)
	if err != nil {
		return nil, Error(fmt.Sprintf("settings file %s: %v", c.File, err))
	}
	values := c.chooseValues(lines)
	for _, line := range lines {
		if _, known := values[line.name]; !known {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s:%d: %.40q is not a setting and is ignored", c.File, line.line, line.name))
		}
	}
	if err := c.parse(values); err != nil {
		return nil, err
	}
	switch {
	case bool(c.NoAuth) && c.AuthToken != "":
		return nil, c.Bad("MCP_NO_AUTH", "it contradicts MCP_AUTH_TOKEN ("+c.Entry(TokenVar).Source+"); remove one of them")
	case c.TLSCert != "" && c.TLSKey == "":
		return nil, c.Bad("MCP_TLS_CERT", "it needs MCP_TLS_KEY too")
	case c.TLSKey != "" && c.TLSCert == "":
		return nil, c.Bad("MCP_TLS_KEY", "it needs MCP_TLS_CERT too")
	}
	return c, nil
}

// chooseValues picks the source of each setting. It fills in Entries, and returns each setting's text by its name.
func (c *Config) chooseValues(lines []assignment) map[string]string {
	values := map[string]string{}
	for field := range reflect.TypeFor[Settings]().Fields() {
		entry := c.effectiveEntry(field, lines)
		values[entry.Name] = entry.Value
		if entry.Name == TokenVar && entry.Value != "" {
			entry.Value = "***"
		}
		c.Entries = append(c.Entries, entry)
	}
	return values
}

// effectiveEntry takes a setting from the first of flag, environment and file that gives it a value.
func (c *Config) effectiveEntry(field reflect.StructField, lines []assignment) Entry {
	src := c.sources
	name, fixed := field.Tag.Get("env"), field.Tag.Get("envDefault")
	entry := Entry{
		Name: name, Value: cmp.Or(fixed, src.computedDefault(name)), Source: FromDefault,
		Default: cmp.Or(fixed, field.Tag.Get("default")), Doc: field.Tag.Get("doc"),
	}
	offer := func(text, source string) {
		if value := strings.TrimSpace(text); value != "" {
			entry.Value, entry.Source = value, source
		}
	}
	var last assignment
	for _, line := range lines {
		if line.name == name {
			last = line
		}
	}
	offer(last.value, fmt.Sprintf("%s:%d", c.File, last.line))
	offer(src.Getenv(name), FromEnvironment)
	offer(src.Flags[name], FromFlag)
	return entry
}

func (c *Config) parse(values map[string]string) error {
	err := env.ParseWithOptions(&c.Settings, env.Options{Environment: values})
	// The library names the Go field, where people know the variable.
	if bad, ok := errors.AsType[env.ParseError](err); ok {
		field, _ := reflect.TypeFor[Settings]().FieldByName(bad.Name)
		return c.Bad(field.Tag.Get("env"), "use "+cmp.Or(limits(field), bad.Err.Error()))
	} else if err != nil {
		return Error(err.Error())
	}
	for field, value := range reflect.ValueOf(c.Settings).Fields() {
		low, lowErr := strconv.ParseInt(field.Tag.Get("min"), 10, 64)
		high, highErr := strconv.ParseInt(field.Tag.Get("max"), 10, 64)
		if lowErr == nil && value.Int() < low || highErr == nil && value.Int() > high {
			return c.Bad(field.Tag.Get("env"), "use "+limits(field))
		}
	}
	for _, path := range c.paths() {
		*path = c.Abs(*path)
	}
	return nil
}

// paths returns the settings that name a file or folder.
func (c *Config) paths() map[string]*string {
	paths := map[string]*string{"TERMINAL_CWD": &c.Cwd, "MCP_STATE_DIR": &c.StateDir, "MCP_TLS_CERT": &c.TLSCert, "MCP_TLS_KEY": &c.TLSKey}
	if strings.Contains(c.Shell, "/") {
		paths["MCP_SHELL"] = &c.Shell
	}
	return paths
}

// limits says in words what a numeric setting with bounds allows.
func limits(field reflect.StructField) string {
	low, high := field.Tag.Get("min"), field.Tag.Get("max")
	if low == "" && high == "" {
		return ""
	}
	bounds := "of at least " + low
	if high != "" {
		bounds = "from " + cmp.Or(low, "0") + " to " + high
	}
	if field.Type == reflect.TypeFor[Size]() {
		return "a size in bytes " + bounds + ", such as 51200, 50K, 50KB or 50KiB"
	}
	return "a whole number " + bounds
}

// Entry returns the setting with this variable name.
func (c *Config) Entry(name string) Entry {
	for _, entry := range c.Entries {
		if entry.Name == name {
			return entry
		}
	}
	return Entry{}
}

// Bad makes the error for a setting that cannot be used.
func (c *Config) Bad(name, why string) error {
	entry := c.Entry(name)
	return Error(fmt.Sprintf("bad setting %s=%q (%s): %s", name, entry.Value, entry.Source, why))
}

func (src Sources) computedDefault(name string) string {
	toolsets, running := "shell,files", "24"
	if src.Android {
		// Android 12 and later kill an app's processes once all apps together have 32.
		toolsets, running = "shell,files,device", "12"
	}
	return map[string]string{
		"MCP_TOOLSETS":    toolsets,
		"MCP_MAX_RUNNING": running,
		"TERMINAL_CWD":    src.Cwd,
		"MCP_SHELL":       src.Shell,
		"MCP_STATE_DIR":   src.xdg("XDG_STATE_HOME", ".local/state"),
	}[name]
}

func (src Sources) xdg(name, fallback string) string {
	base := src.Getenv(name)
	if !filepath.IsAbs(base) {
		base = filepath.Join(src.Home, fallback)
	}
	return filepath.Join(base, "termux-mcp")
}

// Abs makes a path absolute as the owner means it: ~ is the home folder.
func (c *Config) Abs(path string) string {
	switch {
	case path == "" || filepath.IsAbs(path):
		return path
	case path == "~" || strings.HasPrefix(path, "~/"):
		return filepath.Join(c.sources.Home, path[1:])
	}
	return filepath.Join(c.sources.Cwd, path)
}
