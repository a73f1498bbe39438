package config

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// tokenStandIn takes the place of a token from the environment in a Snapshot. It is a valid token, so the settings still load.
const tokenStandIn = "the-token-is-not-recorded"

// Snapshot is the settings of a running process, with all that another process needs to
// load them again as that one would. It is stored, and holds no secret.
type Snapshot struct {
	Sources   Sources           `json:"sources"`
	Env       map[string]string `json:"env"` // the variables that Load read
	Entries   []Entry           `json:"entries"`
	Warnings  []string          `json:"warnings,omitempty"`
	TokenHash string            `json:"token_hash,omitempty"` // of a token in the settings file
}

// Snapshot records the settings.
func (c *Config) Snapshot() Snapshot {
	s := Snapshot{Sources: c.sources, Env: map[string]string{}, Entries: c.Entries, Warnings: c.Warnings}
	for _, name := range Variables() {
		if value := c.sources.Getenv(name); value != "" {
			s.Env[name] = value
		}
	}
	switch {
	case c.Entry(TokenVar).Source == FromEnvironment:
		s.Env[TokenVar] = tokenStandIn
	case c.AuthToken != "":
		s.TokenHash = fmt.Sprintf("%x", sha256.Sum256([]byte(c.AuthToken)))
	}
	return s
}

// Reload returns the settings that the process would have after a restart: its own flags and
// environment, over the settings file as it is now. A token from the environment is a stand-in.
func (s Snapshot) Reload() (*Config, error) {
	s.Sources.Getenv = func(name string) string { return s.Env[name] }
	return Load(s.Sources)
}

// Changed names the settings that a restart would change; with any, a restart is due.
// An error means that the process would not start again.
func (s Snapshot) Changed() (names []string, err error) {
	now, err := s.Reload()
	if err != nil {
		return nil, err
	}
	for _, entry := range now.Entries {
		differs := func(old Entry) bool { return old.Name == entry.Name && old.Value != entry.Value }
		if slices.ContainsFunc(s.Entries, differs) || entry.Name == TokenVar && now.Snapshot().TokenHash != s.TokenHash {
			names = append(names, entry.Name)
		}
	}
	return names, nil
}
