// Package state is the folder that outlives the daemon:
//
//	format           the format version
//	token            the generated token
//	clients.json     the named tokens, as hashes
//	pairing.json     the offer that `pair` has open
//	locked           there between `lock` and `unlock`
//	tls.pem          the self-signed certificate and its key
//	sessions/NAME/   one session folder for each process that runs at the same time
//	undo/            the undo history
//	audit.log[.1]    the audit log
//	photos/          photos taken by device_get
package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"termux-mcp/internal/base/atomicfile"
)

// format goes up, with a migration, whenever an older release could misread the folder.
const format = 3

const (
	formatFile      = "format"
	tokenFile       = "token"
	clientsFile     = "clients.json"
	lockedFile      = "locked"
	certificateFile = "tls.pem"
)

// Dir is the path of an opened state folder.
type Dir string

// Open makes the folder if needed, and checks that it is private and of a known format.
func Open(path string) (Dir, error) {
	if err := open(Dir(path)); err != nil {
		return "", fmt.Errorf("state folder %s: %w\nMCP_STATE_DIR names another folder", path, err)
	}
	return Dir(path), nil
}

func open(d Dir) error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	// Android's shared storage ignores chmod, and other apps can read it.
	if !d.private() && (os.Chmod(string(d), 0o700) != nil || !d.private()) {
		return errors.New("it cannot be made private (mode 0700), and it holds the token")
	}
	atomicfile.Sweep(string(d))
	text, err := d.readOrCreate(formatFile, func() ([]byte, error) { return fmt.Appendln(nil, format), nil })
	if err != nil {
		return err
	}
	switch version, err := strconv.Atoi(strings.TrimSpace(string(text))); {
	case err != nil:
		return fmt.Errorf("the file `format` should hold a number, but holds %.20q", text)
	case version > format:
		return fmt.Errorf("it has format %d, and this termux-mcp reads up to %d; upgrade termux-mcp", version, format)
	case version < format:
		// Each package migrates its own older files when it first opens them. The number keeps out an older program,
		// which would misread the newer ones. On a full disk that can wait for the next start.
		_ = atomicfile.WriteFile(d.join(formatFile), fmt.Appendln(nil, format), 0o600)
	}
	return nil
}

func (d Dir) private() bool {
	info, err := os.Stat(string(d))
	return err == nil && info.Mode().Perm()&0o077 == 0
}

func (d Dir) join(name string) string { return filepath.Join(string(d), name) }

// Undo is the folder of the undo history.
func (d Dir) Undo() string { return d.join("undo") }

// Photos is the folder of photos taken through the device tools.
func (d Dir) Photos() string { return d.join("photos") }

// AuditLog is the path of the audit log.
func (d Dir) AuditLog() string { return d.join("audit.log") }

// readOrCreate returns a file's content, which it generates on first use. Processes that start
// together all get the same.
func (d Dir) readOrCreate(name string, generate func() ([]byte, error)) ([]byte, error) {
	path := d.join(name)
	data, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	err = d.exclusively(func() error {
		data, err = os.ReadFile(path)
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		data, err = generate()
		if err != nil {
			return err
		}
		return atomicfile.WriteFile(path, data, 0o600)
	})
	return data, err
}

// exclusively runs change while no other process changes the folder's own files.
func (d Dir) exclusively(change func() error) error {
	folder, err := os.Open(string(d))
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return change()
}
