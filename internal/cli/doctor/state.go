package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/units"
	"termux-mcp/internal/config"
	"termux-mcp/internal/state"
)

// token checks the state folder and the token, and returns the token if there is one.
func (d Doctor) token() string {
	cfg := d.Config
	token, source := string(cfg.AuthToken), "from "+cfg.Entry(config.TokenVar).Source
	_, err := os.Stat(cfg.StateDir)
	if errors.Is(err, fs.ErrNotExist) {
		if err := canMake(cfg.StateDir); err != nil {
			d.fail("state", err, d.howToSet("MCP_STATE_DIR", "~/.termux-mcp"))
			return token
		}
		if token == "" {
			source = "will be generated on first use"
		}
	} else {
		dir, err := state.Open(cfg.StateDir)
		if err != nil {
			d.fail("state", err, "")
			return token
		}
		if token == "" && !cfg.NoAuth {
			source = "stored in " + cfg.StateDir
			token, err = dir.Token()
		}
		if err != nil {
			d.fail("token", err, "termux-mcp token rotate")
			return ""
		}
	}
	if cfg.NoAuth {
		d.Report(Finding{Warn, "token", "off, so anyone who reaches the port can run commands", d.howToUnset("MCP_NO_AUTH")})
	} else {
		d.Report(Finding{OK, "token", source, ""})
	}
	return token
}

// canMake judges by the nearest folder that exists, so that nothing is made.
func canMake(path string) error {
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		switch err := syscall.Access(dir, unix.W_OK); {
		case err == nil:
			return nil
		case !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir):
			return fmt.Errorf("the state folder %s cannot be made in %s: %w", path, dir, err)
		}
	}
}

// stateFolder reports on what else the state folder holds: the lock, the named tokens and the trash.
func (d Doctor) stateFolder(ctx context.Context) {
	dir := state.Dir(d.Config.StateDir)
	if _, err := os.Stat(string(dir)); err != nil {
		return
	}
	if dir.Locked() {
		d.Report(Finding{Warn, "lock", "termux-mcp is locked, and refuses every call", "termux-mcp unlock"})
	}
	if _, err := dir.Clients(); err != nil {
		d.fail("token", err, "")
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	size, err := d.TrashSize(ctx)
	held := units.Size(size)
	switch {
	case err != nil:
		d.Report(Finding{Note, "trash", "holds at least " + held + "; the count stopped: " + err.Error(), ""})
	case size == 0:
		d.Report(Finding{OK, "trash", "empty", ""})
	default:
		d.Report(Finding{OK, "trash", "holds " + held + ", which `termux-mcp trash empty` would free", ""})
	}
}
