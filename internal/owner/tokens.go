//go:build unix

package owner

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/config"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/internal/state"
)

// CheckToken returns the client as AddToken would store it, and what the owner should know of its scope.
// Its folders must be absolute. Their links are resolved now, so that changing a link later cannot widen the scope.
func (o *Owner) CheckToken(client state.Client) (checked state.Client, warnings []string, err error) {
	if err := state.CheckClientName(client.Name); err != nil {
		return client, nil, err
	}
	if client.ReadOnly && len(client.Folders) == 0 {
		return client, nil, errors.New("a read-only token needs a folder, since a client that can read everything can read your own token")
	}
	if client.Expired() {
		return client, nil, errors.New("the token would have expired already")
	}
	checked = client
	checked.Folders = nil
	for _, given := range client.Folders {
		folder, err := o.scopeFolder(given)
		if err != nil {
			return client, nil, fmt.Errorf("folder %s: %w", quote.Shell(given), err)
		}
		checked.Folders = append(checked.Folders, folder)
		if run, found := o.runnableIn(folder); found && !client.ReadOnly {
			warnings = append(warnings, run+" holds programs or their settings, so a client that writes there can get a shell")
		}
	}
	if o.NoAuth {
		warnings = append(warnings, "MCP_NO_AUTH is on, so a client gets everything without any token")
	}
	return checked, warnings, nil
}

// runnableIn finds a path that shares files with folder, and whose files the owner runs or programs obey: the folders
// of this program and of PATH, Termux's own, ~/bin, and the hidden names in the home, which may be links to elsewhere.
func (o *Owner) runnableIn(folder string) (path string, found bool) {
	paths := []string{filepath.Dir(o.Machine.Self), o.Machine.Prefix, filepath.Join(o.Machine.Home, "bin")}
	paths = append(paths, filepath.SplitList(proc.Getenv(o.Spawner().Env, "PATH"))...)
	entries, _ := os.ReadDir(o.Machine.Home) // a home that cannot be read holds nothing to run
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(o.Machine.Home, entry.Name()))
		}
	}
	if within(o.Machine.Home, folder) {
		return o.Machine.Home, true
	}
	for _, path := range paths {
		// A program that lies in the home itself does not make every folder below it dangerous.
		if filepath.IsAbs(path) && (within(path, folder) || within(folder, path) && !within(o.Machine.Home, path)) {
			return path, true
		}
	}
	return "", false
}

// maxLifetime is the longest that a token may be given; one that should last longer needs no expiry.
const maxLifetime = 3650 * 24 * time.Hour

// ParseExpiry returns the time at which a token expires that lasts as long as text says: 30m, 8h, 1h30m, 7d or 2w.
func ParseExpiry(text string) (time.Time, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	hours, unit := text, time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		hours, unit = days+"h", 24
	} else if weeks, ok := strings.CutSuffix(text, "w"); ok {
		hours, unit = weeks+"h", 7*24
	}
	length, err := time.ParseDuration(hours)
	if err != nil || length <= 0 || length > maxLifetime/unit || unit > 1 && strings.ContainsAny(hours[:len(hours)-1], "hms") {
		return time.Time{}, errors.New("give how long the token lasts, such as 30m, 8h, 7d or 2w, up to 3650d")
	}
	return time.Now().Add(length * unit).UTC(), nil
}

// AddToken stores a client that CheckToken has returned, and returns its token, which cannot be had again.
func (o *Owner) AddToken(client state.Client) (string, error) {
	token, err := o.State.AddClient(client)
	if err == nil {
		o.log(audit.Entry{Tool: "token", Detail: "add " + client.Name}, nil)
	}
	return token, err
}

// RevokeToken takes a client's token back.
func (o *Owner) RevokeToken(name string) error {
	err := o.State.RevokeClient(name)
	if err == nil {
		o.log(audit.Entry{Tool: "token", Detail: "revoke " + name}, nil)
	}
	return err
}

func (o *Owner) scopeFolder(given string) (string, error) {
	folder, err := filepath.EvalSymlinks(given)
	if !filepath.IsAbs(given) || err != nil {
		return "", errors.New("there is no such folder")
	}
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return "", errors.New("it is not a folder")
	}
	for _, private := range o.PrivatePaths() {
		if within(folder, private) {
			return "", errors.New("termux-mcp keeps its own files there, which no such token may reach")
		}
	}
	return folder, nil
}

// within reports whether path is folder or lies below it, once links are resolved.
func within(path, folder string) bool {
	path, pathErr := filepath.EvalSymlinks(path)
	folder, folderErr := filepath.EvalSymlinks(folder)
	relative, err := filepath.Rel(folder, path)
	return errors.Join(pathErr, folderErr, err) == nil && filepath.IsLocal(relative)
}

// Scope says in words what a client's token gives. show writes a folder's path.
func Scope(c state.Client, show func(string) string) string {
	var folders []string
	for _, folder := range c.Folders {
		folders = append(folders, show(folder))
	}
	switch {
	case len(c.Folders) == 0:
		return "everything, the shell included"
	case c.ReadOnly:
		return "the files in " + strings.Join(folders, ", ") + ", read-only"
	}
	return "the files in " + strings.Join(folders, ", ")
}

// CheckDaemonsUseOurToken fails if a daemon was started with a token of its own, which we cannot see.
func (o *Owner) CheckDaemonsUseOurToken() error {
	for _, daemon := range o.State.Daemons() {
		if launch, _ := daemon.Launch(); o.AuthToken == "" && (launch.Settings.Env[config.TokenVar] != "" || launch.Settings.TokenHash != "") {
			return fmt.Errorf("process %d has its token from %s", daemon.Pid, config.TokenVar)
		}
	}
	return nil
}

// RotateToken replaces the owner's own token, unless the old one would go on working.
func (o *Owner) RotateToken() (string, error) {
	if o.AuthToken != "" {
		return "", fmt.Errorf("the token comes from %s (%s), so it was not rotated\nChange or remove it there, and restart the daemon",
			config.TokenVar, o.Entry(config.TokenVar).Source)
	}
	if err := o.CheckDaemonsUseOurToken(); err != nil {
		return "", fmt.Errorf("%w, so it was not rotated\nStop that daemon, and start it with another token or none", err)
	}
	return o.State.RotateToken()
}
