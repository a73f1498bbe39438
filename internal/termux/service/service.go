package service

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"termux-mcp/internal/base/proc"
)

// Service is the daemon's runit service.
type Service struct {
	Layout
	Spawner proc.Spawner
	// Ready reports whether a process is known to be listening, which spares Start a wait. It may be nil.
	Ready func(pid int) bool
}

// Why the service cannot be used.
var (
	ErrNotTermux = errors.New("this is not Termux, so there is no termux-services\n" +
		"Run `termux-mcp serve` under this system's own supervisor")
	ErrNoServices   = errors.New("termux-services is not installed\nInstall it with `pkg install termux-services`")
	ErrNotInstalled = errors.New("the service is not installed\nInstall it with `termux-mcp service install`")
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Available reports what the device lacks for a service.
func (s Service) Available() error {
	switch {
	case s.Prefix == "":
		return ErrNotTermux
	case !exists(s.svPath()) || !exists(s.svlogger()) || !exists(s.starter()):
		return ErrNoServices
	}
	return nil
}

func (s Service) installed() error {
	if err := s.Available(); err != nil {
		return err
	}
	if !exists(filepath.Join(s.dir(), "run")) {
		return ErrNotInstalled
	}
	return nil
}

// StartCommand is what a user types to get a daemon running on this device.
func (s Service) StartCommand() string {
	switch err := s.installed(); {
	case errors.Is(err, ErrNotTermux):
		return "termux-mcp serve"
	case errors.Is(err, ErrNoServices):
		return "pkg install termux-services && termux-mcp service install"
	case err != nil || !exists(s.BootScript()): // A package brings the service, but no boot script.
		return "termux-mcp service install"
	}
	return "termux-mcp service start"
}

// Install writes the service and the boot script, or brings them up to date. Restart starts it.
func (s Service) Install() error {
	if err := s.Available(); err != nil {
		return err
	}
	if !filepath.IsAbs(s.Program) || strings.Contains(s.Program, "/go-build") {
		return fmt.Errorf("the program %q is not in a lasting place, as with `go run`\nInstall it first with scripts/install.sh", s.Program)
	}
	for _, path := range []string{filepath.Join(s.dir(), "run"), s.BootScript()} {
		if foreign(path) {
			return fmt.Errorf("%s was not written by termux-mcp, so nothing was changed\nMove it away and install again", path)
		}
	}
	if err := s.writeService(); err != nil {
		return fmt.Errorf("cannot write the service: %w", err)
	}
	if err := s.writeBootScript(); err != nil {
		return fmt.Errorf("cannot write the boot script: %w", err)
	}
	return nil
}

// hidden is a name for the service's folder that runit passes over.
func (s Service) hidden() string { return filepath.Join(filepath.Dir(s.dir()), "."+name) }

func (s Service) writeService() error {
	if exists(s.dir()) {
		return s.WriteFiles(s.dir())
	}
	// runit looks for log/ only once, so the folder has to appear whole.
	if err := errors.Join(os.RemoveAll(s.hidden()), s.WriteFiles(s.hidden())); err != nil {
		return err
	}
	// It waits for Restart, or it could be started twice over.
	if err := os.WriteFile(filepath.Join(s.hidden(), "down"), nil, 0o600); err != nil {
		return err
	}
	return os.Rename(s.hidden(), s.dir())
}

// Remove stops the service and deletes it and the boot script. It reports whether there was either.
// The log, the settings and the state folder stay.
func (s Service) Remove() (found bool, err error) {
	if s.Prefix == "" {
		return false, ErrNotTermux
	}
	found = exists(s.BootScript()) && !foreign(s.BootScript())
	if found {
		if err := os.Remove(s.BootScript()); err != nil {
			return found, err
		}
	}
	if !exists(s.dir()) {
		return found, nil
	}
	// The folder goes first, or runsvdir would start a new supervisor for it.
	if err := errors.Join(os.RemoveAll(s.hidden()), os.Rename(s.dir(), s.hidden())); err != nil {
		return true, err
	}
	// This fails where nothing supervises it, and kills a daemon that does not stop.
	_, _ = s.sv(s.hidden(), "-w", stopSeconds, "force-shutdown")
	return true, os.RemoveAll(s.hidden())
}
