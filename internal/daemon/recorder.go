//go:build unix

package daemon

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
	"termux-mcp/internal/instance"
	"termux-mcp/internal/keeper"
	"termux-mcp/internal/owner"
	"termux-mcp/internal/recorder"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux"
)

// SelfTestFlag makes the keeper's subcommand try the recorder, and end.
const SelfTestFlag = "--self-test"

// A recorded command may have started this program, which must say so before it writes anything.
func init() { recorder.Exempt() }

// WhyUnrecorded returns nil if commands are to be recorded, and can be.
func WhyUnrecorded(inst *instance.Instance) error {
	switch {
	case inst.UndoCommands == config.Off:
		return errors.New("MCP_UNDO_COMMANDS is off")
	case inst.UndoBytes == 0:
		return errors.New("MCP_UNDO_BYTES is 0")
	case !inst.Toolsets.Has(config.Shell) && !inst.Toolsets.Has(config.Terminal):
		return errors.New("no tool runs commands")
	}
	if err := recorder.Possible(); err != nil {
		return err
	}
	if inst.UndoCommands == config.Auto && !inst.Machine.Android && !recorder.Harmless() {
		return errors.New("it would stop sudo from working in commands; MCP_UNDO_COMMANDS=on accepts that")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	switch out, err := inst.Spawner().Run(ctx, "", inst.Machine.Self, "keeper", SelfTestFlag); {
	case err != nil:
		return fmt.Errorf("its self-test did not run: %w", err)
	case out.Exit.Code == 1:
		return errors.New(strings.TrimSpace(string(out.Stdout)))
	case out.Exit.Code != 0: // Go exits with 2 at a SIGSYS.
		return fmt.Errorf("this system ended its self-test, with exit code %d", out.Exit.Code)
	}
	return nil
}

// SelfTest tries the recorder on one command. It needs a process of its own, since a system may kill that for trying.
func SelfTest(machine termux.Host, env []string) error {
	var shell *proc.Process
	spawner := proc.Spawner{Env: env, Prefix: machine.Prefix, Linker: machine.Linker}
	return recorder.SelfTest(func() (err error) {
		shell, err = spawner.Start(proc.Spec{Argv: []string{machine.Shell(), "-c", ": >/dev/null"}})
		return err
	}, func() { shell.Wait() })
}

// recordSpec tells the keeper, for each command, what to record.
func recordSpec(inst *instance.Instance) func(keeper.Spec) []byte {
	spec := recorder.Spec{
		History: history.Options{Dir: inst.State.Undo(), Bytes: int64(inst.UndoBytes), For: inst.TrashFor()},
		Owned:   []string{inst.Machine.Home, inst.Cwd, inst.State.Photos()},
		Ignored: []string{inst.Machine.Prefix, inst.Machine.Tmp, inst.StateDir},
		Links:   filepath.Join(inst.Machine.Home, "storage"),
	}
	if inst.Machine.Android {
		spec.Owned = append(spec.Owned, inst.Machine.Sdcard, "/storage")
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
	return r.Recorder.Start(spec, fork)
}

func (r keepersRecorder) Resume(files []*os.File) (keeper.Recording, error) {
	return r.Recorder.Resume(files)
}

// KeeperOptions are the same in the keeper and in its clients. They read no settings, which may differ between those.
func KeeperOptions(machine termux.Host, dir state.Dir) keeper.Options {
	options := owner.KeeperOptions(machine, dir)
	options.Recorder = keepersRecorder{&recorder.Recorder{}}
	return options
}
