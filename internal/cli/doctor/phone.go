package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/config"
	"termux-mcp/internal/termux"
	"termux-mcp/internal/termux/service"
)

// Android's API levels.
const (
	android12  = 31
	android12L = 32
	android14  = 34
	android17  = 37
)

func (d Doctor) phone(ctx context.Context) {
	running := d.service()
	d.wakeLock(running)
	d.scripts()
	if d.Host.StorageReady() {
		d.Report(Finding{OK, "storage", "shared storage is at ~/storage/shared", ""})
	} else {
		d.Report(Finding{Warn, "storage", "shared storage (photos, downloads) is out of reach", "termux-setup-storage"})
	}
	level, _ := strconv.Atoi(termux.Property(ctx, d.Spawner, "ro.build.version.sdk")) // 0 is unknown
	off := termux.ProcessLimitIsOff(ctx, d.Spawner)
	d.Report(phantomKiller(level, off))
	if d.Config != nil && level >= android12 && !off {
		d.Report(d.processes())
	}
	if d.Host.Play() && level >= android17 {
		d.Report(Finding{Note, "network", "on Android 17, the Google Play build of Termux may be closed to other devices",
			"if they cannot connect, update Termux or use its F-Droid or GitHub build"})
	}
}

func (d Doctor) scripts() {
	const effect = ", so scripts that start with #!/usr/bin/env fail"
	switch {
	case proc.Getenv(d.Spawner.Env, "LD_PRELOAD") != "":
	case len(d.Host.ExecLibraries()) == 0:
		d.Report(Finding{Warn, "scripts", "termux-exec is not installed" + effect, "pkg install termux-exec, then " + restart})
	default:
		d.Report(Finding{Warn, "scripts", "termux-exec was left out, as it crashes on this device or came after the start" + effect,
			"pkg upgrade termux-exec, then " + restart + "; or run termux-fix-shebang on each script"})
	}
}

// processes compares Android's limit with this user's processes now, and with the most that termux-mcp would start
// if every command were a single program.
func (d Doctor) processes() Finding {
	fixed := 4 // the daemon, the keeper, runsv and svlogd
	if d.active.Toolsets.Has(config.Screen) {
		fixed++ // adb's server
	}
	now, most := proc.CountOwn(), fixed+int(d.active.MaxRunning)
	text := fmt.Sprintf("Termux runs %d of the %d now; termux-mcp takes %d with all %d commands of MCP_MAX_RUNNING",
		now, termux.ProcessLimit, most, d.active.MaxRunning)
	switch {
	case most > termux.ProcessLimit:
		return Finding{Warn, "processes", text, d.howToSet("MCP_MAX_RUNNING", "12")}
	case termux.NearProcessLimit(now):
		return Finding{Warn, "processes", text, "end those that you do not need; `termux-mcp status` shows an agent's, and `ps -e` all"}
	}
	return Finding{OK, "processes", text, ""}
}

func (d Doctor) service() (running bool) {
	const install = "termux-mcp service install"
	status, err := d.Service.Status()
	switch {
	case errors.Is(err, service.ErrNoServices):
		d.Report(Finding{Warn, "service", "termux-services is not installed, so nothing restarts the daemon", d.Service.StartCommand()})
		return false
	case errors.Is(err, service.ErrNotInstalled):
		d.Report(Finding{Warn, "service", "not installed, so nothing restarts the daemon", install})
		return false
	case err != nil:
		d.Report(Finding{Fail, "service", err.Error(), "pkg reinstall runit termux-services"})
		return false
	case status.State == service.Failing:
		d.Report(Finding{Fail, "service", string(status.State) + ": " + d.Service.LatestError(),
			"mend that, then termux-mcp service restart"})
	case status.State != service.Running:
		d.Report(Finding{Warn, "service", string(status.State), "termux-mcp service start"})
	case !d.Service.Enabled():
		d.Report(Finding{Warn, "service", "running, but it will not start with Termux", "termux-mcp service start"})
	default:
		d.Report(Finding{OK, "service", fmt.Sprintf("running as process %d", status.Pid), ""})
	}
	if d.Config != nil {
		for _, name := range service.FromEnvironment(d.Config) {
			d.Report(Finding{Warn, "service", name + " is set in your environment, which the service does not see",
				"move it to " + d.Config.File + ", then termux-mcp service restart"})
		}
	}
	switch _, err := os.Stat(d.Service.BootScript()); {
	case err != nil:
		d.Report(Finding{Warn, "boot", "there is no boot script, so the daemon is down after a reboot", install})
	case d.Host.Play():
		d.Report(Finding{OK, "boot", "the boot script is in place", ""})
	default:
		d.Report(Finding{Note, "boot", "the boot script is in place; it needs the Termux:Boot app",
			"install Termux:Boot from where Termux came, and open it once"})
	}
	return status.State == service.Running
}

// wakeLock can only guess whether the lock is held, because Android does not show its locks to an app.
func (d Doctor) wakeLock(serviceRunning bool) {
	switch _, err := d.Spawner.LookPath("termux-wake-lock"); {
	case err != nil:
		d.Report(Finding{Warn, "wake lock", "termux-wake-lock is missing, so the daemon sleeps with the screen",
			"pkg install termux-tools"})
	case serviceRunning:
		d.Report(Finding{Note, "wake lock", `the service asked for it; Termux's notification should say "wake lock held"`,
			"if not: termux-wake-lock, and allow Termux unrestricted battery use"})
	default:
		d.Report(Finding{Warn, "wake lock", "no service takes it, and without it the daemon sleeps with the screen", "termux-wake-lock"})
	}
}

// phantomKiller judges the phantom process killer of an API level.
func phantomKiller(level int, off bool) Finding {
	const (
		topic        = "process limit"
		risk         = "Android kills Termux's processes once all apps together have over 32"
		undetectable = risk + ", unless that was turned off, which an app cannot see"
	)
	switch {
	case level == 0:
		return Finding{Note, topic, "the Android version is unknown; from 12 on, " + risk,
			"getprop ro.build.version.release, then see docs/install.md"}
	case level < android12:
		return Finding{OK, topic, "this Android has no phantom process killer", ""}
	case off && level >= android12L:
		return Finding{OK, topic, "the phantom process killer is off", ""}
	case level >= android14:
		return Finding{Warn, topic, risk, `turn on Settings > Developer options > "Disable child process restrictions"`}
	case level >= android12L:
		return Finding{Note, topic, undetectable, "adb shell settings put global settings_enable_monitor_phantom_procs false"}
	}
	return Finding{Note, topic, undetectable, "adb shell device_config set_sync_disabled_for_tests persistent && " +
		"adb shell device_config put activity_manager max_phantom_processes 2147483647"}
}
