package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"termux-mcp/internal/config"
	"termux-mcp/internal/document"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/termux/api"
	"termux-mcp/internal/termux/screen"
)

// tools checks what the toolsets that are on depend on. It reads a message and the screen for that, and shows neither.
func (d Doctor) tools(ctx context.Context) {
	messages := d.active.Toolsets.Has(config.Messages)
	if d.Host.Prefix != "" || messages {
		wait := min(checkTimeout, time.Duration(d.active.Wait)) // An answer after MCP_WAIT is too late for a tool.
		phone := api.New(api.Options{Spawner: d.Spawner, Wait: wait, Play: d.Host.Play()})
		if d.api(ctx, phone) && messages {
			d.messages(ctx, phone)
		}
	}
	if d.active.Toolsets.Has(config.Screen) {
		d.screen(ctx)
	}
	if d.active.Toolsets.Has(config.Files) {
		d.converters()
	}
}

// converters only notes one that is missing, as many owners need none.
func (d Doctor) converters() {
	var missing, packages []string
	for _, c := range document.Converters {
		if _, err := c.Find(d.Spawner); err != nil {
			missing, packages = append(missing, c.Reads), append(packages, c.PackageFor(d.Spawner))
		}
	}
	if len(missing) == 0 {
		d.Report(Finding{OK, "documents", "the converters for PDF, HEIC and AVIF are installed", ""})
		return
	}
	install := "pkg install "
	if d.Spawner.Prefix == "" {
		install = "on Debian: apt install "
	}
	text := "read_file lacks the converters for " + strings.Join(missing, ", ")
	d.Report(Finding{Note, "documents", text, install + strings.Join(slices.Compact(packages), " ")})
}

func (d Doctor) api(ctx context.Context, phone *api.Client) (answers bool) {
	err := phone.Probe(ctx)
	if failure, ok := errors.AsType[*api.Error](err); ok {
		const users = "; only the device and message tools and the notification need it"
		d.Report(Finding{Warn, "Termux:API", strings.TrimSuffix(failure.Cause, ".") + users, failure.Fix})
	} else if err == nil {
		d.Report(Finding{OK, "Termux:API", "answers", ""})
	}
	return err == nil
}

func (d Doctor) messages(ctx context.Context, phone *api.Client) {
	for _, what := range api.ListNames() {
		_, err := phone.Messages(ctx, what, "", 1)
		if failure, ok := errors.AsType[*api.Error](err); ok {
			d.Report(Finding{Warn, "messages", what + ": " + failure.Cause, failure.Fix})
		} else if err == nil {
			d.Report(Finding{OK, "messages", what + " can be read", ""})
		}
	}
	d.Report(Finding{Note, "messages", "sending is not tried; the first SMS asks for its permission on the phone", ""})
}

func (d Doctor) screen(ctx context.Context) {
	const wait = 3 * checkTimeout // a screen that never keeps still takes over ten seconds to say so
	phone := screen.New(screen.Options{Spawner: d.Spawner, Wait: wait, Serial: d.active.Serial, Reserve: policy.NewBudget(wait).Work.Take})
	view, err := phone.Look(ctx, "", false)
	failure, known := errors.AsType[*screen.Error](err)
	switch {
	case err == nil && view.Image != nil:
		d.Report(Finding{Note, "screen", "adb takes screenshots, but got no list of the present screen", "try again on a still screen"})
	case err == nil:
		d.Report(Finding{OK, "screen", fmt.Sprintf("adb lists %d elements", len(view.Elements)), ""})
	case !known:
		d.Report(Finding{Warn, "screen", err.Error(), ""})
	case failure.NotConnected:
		d.Report(Finding{Warn, "screen", failure.Cause, "follow these steps; if the phone was paired before, only 1 and 3"})
		d.pairing()
	default:
		d.Report(Finding{Warn, "screen", failure.Cause, failure.Fix})
	}
}

// pairing walks through Wireless debugging. `adb tcpip` would be shorter, but it opens the phone to the network.
func (d Doctor) pairing() {
	for i, step := range [][2]string{
		{"on Android 11 or later, and on Wi-Fi, turn on Settings > Developer options > Wireless debugging",
			"if Developer options is missing, tap Settings > About phone > Build number seven times"},
		{`put Settings and Termux in split screen, and tap "Pair device with pairing code"; it shows a port and a code`,
			"adb pair localhost:PORT CODE"},
		{`the Wireless debugging page shows another port under "IP address & Port", which changes each time it is turned on`,
			"adb connect localhost:PORT"},
	} {
		d.Report(Finding{Note, fmt.Sprint("step ", i+1), step[0], step[1]})
	}
}
