//go:build unix

package owner

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"termux-mcp/internal/base/quote"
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
	checked = client
	checked.Folders = nil
	for _, given := range client.Folders {
		folder, err := o.scopeFolder(given)
		if err != nil {
			return client, nil, fmt.Errorf("folder %s: %w", quote.Shell(given), err)
		}
		checked.Folders = append(checked.Folders, folder)
		if !client.ReadOnly && (within(o.Host.Home, folder) || within(o.Host.Prefix, folder) || within(folder, o.Host.Prefix)) {
			warnings = append(warnings, folder+" holds programs or start-up files, so a client that writes there can get a shell")
		}
	}
	return checked, warnings, nil
}

// AddToken stores a client that CheckToken has returned, and returns its token, which cannot be had again.
func (o *Owner) AddToken(client state.Client) (string, error) {
	token, err := o.State.AddClient(client)
	if err == nil {
		o.Note(audit.Entry{Tool: "token", Detail: "add " + client.Name}, nil)
	}
	return token, err
}

// RevokeToken takes a client's token back.
func (o *Owner) RevokeToken(name string) error {
	err := o.State.RevokeClient(name)
	if err == nil {
		o.Note(audit.Entry{Tool: "token", Detail: "revoke " + name}, nil)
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
	for _, private := range o.Private {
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

// Scope says in words what a client's token gives.
func Scope(c state.Client) string {
	switch {
	case len(c.Folders) == 0:
		return "everything, the shell included"
	case c.ReadOnly:
		return "the files in " + strings.Join(c.Folders, ", ") + ", read-only"
	}
	return "the files in " + strings.Join(c.Folders, ", ")
}
