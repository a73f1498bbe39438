//go:build unix

package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/cli/doctor"
	"termux-mcp/internal/config"
	"termux-mcp/internal/daemon"
	"termux-mcp/internal/instance"
	"termux-mcp/server"
)

func doctorCommand() command {
	return command{
		name: "doctor", summary: "check the set-up, and say how to fix it",
		details: "It calls the running daemon on loopback, and repairs nothing.\nExit 1 means that a check failed; a warning leaves it 0.",
		run:     (*app).doctor,
	}
}

func (a *app) doctor(args []string) error {
	if _, err := parse(args, 0, nil); err != nil {
		return err
	}
	service := a.newService()
	counts := map[doctor.Level]int{}
	d := doctor.Doctor{Host: a.host, Spawner: service.Spawner, Service: service, Listen: server.Listen, Version: version}
	d.Report = func(f doctor.Finding) {
		counts[f.Level]++
		text := f.Topic + ": " + quote.Terminal(strings.ReplaceAll(f.Text, "\n", ". "))
		fmt.Fprintln(a.stdout, wrap(fmt.Sprintf("%-4s ", f.Level), a.shorten(a.stdout, text), a.columns()))
		if f.Fix != "" { // It stays one line, as it may be a command to paste.
			fmt.Fprintf(a.stdout, "     fix: %s\n", quote.Terminal(f.Fix))
		}
	}
	d.TrashSize = func(ctx context.Context) (int64, error) {
		return instance.New(d.Config, a.host, a.warn).Files().TrashSize(ctx)
	}
	d.WhyUnrecorded = func() error { return daemon.WhyUnrecorded(instance.New(d.Config, a.host, a.warn)) }
	d.Config, d.ConfigErr = a.quietly().settings(nil) // Warnings about the settings are findings here.
	d.Run(context.Background())
	fmt.Fprintf(a.stdout, "\nfailures: %d, warnings: %d\n", counts[doctor.Fail], counts[doctor.Warn])
	if _, bad := errors.AsType[config.Error](d.ConfigErr); bad {
		return config.Error("the daemon cannot start until the setting is corrected")
	}
	if counts[doctor.Fail] > 0 {
		return errReported
	}
	return nil
}
