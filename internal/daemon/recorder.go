//go:build unix

package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/config"
	"termux-mcp/internal/history"
	"termux-mcp/internal/keeper"
	"termux-mcp/internal/recorder"
)

// selfTestFlag makes the keeper's subcommand try the recorder, and end.
const selfTestFlag = "--self-test"

// A recorded command may have started this program, which must say so before it writes anything.
func init() { recorder.Exempt() }

// whyUnrecorded returns nil if commands are to be recorded, and can be.
func (a *app) whyUnrecorded(cfg *config.Config, spawner proc.Spawner) error {
	switch {
	case cfg.UndoCommands == config.Off:
		return errors.New("MCP_UNDO_COMMANDS is off")
	case cfg.UndoBytes == 0:
		return errors.New("MCP_UNDO_BYTES is 0")
	case !cfg.Toolsets.Has(config.Shell) && !cfg.Toolsets.Has(config.Terminal):
		return errors.New("no tool runs commands")
	}
	if err := recorder.Possible(); err != nil {
		return err
	}
	if cfg.UndoCommands == config.Auto && !a.host.Android && !recorder.Harmless() {
		return errors.New("it would stop sudo from working in commands; MCP_UNDO_COMMANDS=on accepts that")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	switch out, err := spawner.Run(ctx, "", a.host.Self, "keeper", selfTestFlag); {
	case err != nil:
		return fmt.Errorf("its self-test did not run: %w", err)
	case out.Exit.Code == 1:
		return errors.New(strings.TrimSpace(string(out.Stdout)))
	case out.Exit.Code != 0: // Go exits with 2 at a SIGSYS.
		return fmt.Errorf("this system ended its self-test, with exit code %d", out.Exit.Code)
	}
	return nil
}

// checkRecording is whyUnrecorded for a daemon's start, which fails if the owner has asked for what cannot be.
func (a *app) checkRecording(d device, spawner proc.Spawner) (unrecorded string, err error) {
	why := a.whyUnrecorded(d.Config, spawner)
	switch {
	case why == nil:
		return "", nil
	case d.UndoCommands == config.On:
		err = d.Bad("MCP_UNDO_COMMANDS", "commands cannot be recorded: "+why.Error())
	}
	return why.Error(), err
}

func (a *app) selfTest() error {
	var shell *proc.Process
	spawner := proc.Spawner{Env: a.env, Prefix: a.host.Prefix, Linker: a.host.Linker}
	err := recorder.SelfTest(func() (err error) {
		shell, err = spawner.Start(proc.Spec{Argv: []string{a.host.Shell(), "-c", ": >/dev/null"}})
		return err
	}, func() { shell.Wait() })
	if err != nil {
		fmt.Fprintln(a.stdout, err)
		return errReported
	}
	return nil
}

// recordSpec tells the keeper, for each command, what to record.
func (a *app) recordSpec(d device) func(keeper.Spec) []byte {
	spec := recorder.Spec{
		History: history.Options{Dir: d.state.Undo(), Bytes: int64(d.UndoBytes), For: time.Duration(d.TrashDays) * 24 * time.Hour},
		Owned:   []string{a.host.Home, d.Cwd, d.state.Photos()},
		Ignored: []string{a.host.Prefix, a.host.Tmp, d.StateDir},
		Links:   filepath.Join(a.host.Home, "storage"),
	}
	if a.host.Android {
		spec.Owned = append(spec.Owned, a.host.Sdcard, "/storage")
	}
	return func(command keeper.Spec) []byte {
		if command.Permanent {
			return nil
		}
		spec := spec
		spec.Client, spec.Command = command.Client, command.Line
		text, _ := json.Marshal(spec)
		return text
	}
}

// keepersRecorder fits the recorder to the keeper, which does not import it.
type keepersRecorder struct{ *recorder.Recorder }

func (r keepersRecorder) Start(spec []byte, fork func([]*os.File) error) (keeper.Recording, error) {
	return r.StartSharing(spec, fork)
}

func (r keepersRecorder) Resume(files []*os.File) (keeper.Recording, error) {
	return r.Recorder.Resume(files)
}
