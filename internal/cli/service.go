//go:build unix

package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/config"
	"termux-mcp/internal/state"
	"termux-mcp/internal/termux/service"
)

const serviceStopped = "The service is stopped until `termux-mcp service start`."

func serviceCommand() command {
	return command{
		name: "service", usage: "ACTION", summary: "keep the daemon running under termux-services",
		details: `  install  set it up, with a boot script, and start it
  remove   stop and delete it; the token stays
  start    start it, now and whenever Termux starts
  stop     stop it and its commands, until the next start
  restart  apply new settings or a new version; commands run on
  status   exit 0 if it is running

The service reads the settings file, not the environment.`,
		run: (*app).service,
	}
}

func (a *app) newService() service.Service {
	return service.Service{
		Layout:  service.Layout{Prefix: a.host.Prefix, Home: a.host.Home, Program: a.host.Self},
		Spawner: a.spawner(),
	}
}

func (a *app) service(args []string) error {
	words, err := parse(args, 1, nil)
	if err != nil {
		return err
	}
	switch action := strings.Join(words, ""); action {
	case "install", "start", "restart":
		return a.startService(a.newService(), action)
	case "stop":
		return a.afterService(a.done(a.newService().Stop(), serviceStopped))
	case "remove":
		return a.afterService(a.removeService(a.newService()))
	case "status":
		return a.serviceStatus(a.newService())
	}
	return usageError("service takes one of install, remove, start, stop, restart and status")
}

// afterService ends what a killed daemon has left, once the service has been stopped without error.
func (a *app) afterService(err error) error {
	if err != nil {
		return err
	}
	d, err := a.locate(nil)
	if err == nil {
		a.endLeftCommands(d)
	}
	return err
}

func (a *app) startService(s service.Service, action string) error {
	if err := s.Available(); err != nil {
		return err
	}
	// A bad setting is better met here, before a working daemon is stopped.
	cfg, err := a.settings(nil)
	if err != nil {
		return err
	}
	announced := func(pid int) (state.Daemon, bool) { return daemonWithPid(state.Dir(cfg.StateDir).Daemons(), pid) }
	s.Ready = func(pid int) bool {
		_, ok := announced(pid)
		return ok
	}
	if action == "install" {
		s.Env = a.serviceEnv(cfg)
		if err := s.Install(); err != nil {
			return err
		}
	}
	if names := service.Unseen(cfg); len(names) > 0 {
		a.warn(fmt.Errorf("the service does not see your environment, which sets %s\n"+
			"Put that in %s and run `termux-mcp service restart`", strings.Join(names, ", "), cfg.File))
	}
	status, _ := s.Status()
	old, running := announced(status.Pid)
	launch, leavesCommands := old.Launch()
	if action != "start" && running && !leavesCommands {
		fmt.Fprintf(a.stdout, "Version %s ends its commands when it restarts. From this version on, they run on.\n", old.Version)
	}
	if action == "restart" && leavesCommands {
		if err := a.checkProgram(cfg.StateDir, launch); err != nil {
			return err
		}
	}
	switch {
	case action == "start":
		status, err = s.Start()
	case leavesCommands:
		status, err = s.Restart(service.Leave)
	default:
		status, err = s.Restart(service.Terminate)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(a.stdout, "The service is running as process %d.\n", status.Pid)
	if daemon, ok := announced(status.Pid); ok {
		a.printAddresses(daemon)
	}
	if action == "install" {
		fmt.Fprintln(a.stdout, "Its commands get this shell's PATH. After changing that, install the service again.")
		if !a.host.Play() {
			fmt.Fprintln(a.stdout, "To start it at boot, install the Termux:Boot app and open it once.")
		}
		fmt.Fprintln(a.stdout, "`termux-mcp connect` sets up a client; `termux-mcp doctor` checks the phone.")
	}
	return nil
}

// serviceEnv is what the service needs to find the same programs, settings file and state folder as we do.
// Otherwise it would have the PATH of whichever shell started runit, from before that read its start-up files.
func (a *app) serviceEnv(cfg *config.Config) []string {
	path := filepath.SplitList(proc.Getenv(a.env, "PATH"))
	if bin := filepath.Join(a.host.Prefix, "bin"); !slices.Contains(path, bin) {
		path = append(path, bin) // the run script itself needs Termux's programs
	}
	env := []string{"PATH=" + strings.Join(path, ":")}
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		if value := proc.Getenv(a.env, name); filepath.IsAbs(value) {
			env = append(env, name+"="+value)
		}
	}
	// A relative path would mean another folder to the service, which starts at home.
	entry := cfg.Entry("MCP_STATE_DIR")
	if entry.Source == config.FromEnvironment || !filepath.IsAbs(entry.Value) && !strings.HasPrefix(entry.Value, "~") {
		env = append(env, entry.Name+"="+cfg.StateDir)
	}
	return env
}

func (a *app) removeService(s service.Service) error {
	found, err := s.Remove()
	switch {
	case err != nil:
	case found:
		fmt.Fprintln(a.stdout, "The service and its boot script are removed. The token, the settings and the log stay.\n"+
			"All of Termux shares one wake lock; `termux-wake-unlock` releases it.")
	default:
		fmt.Fprintln(a.stdout, "The service is not installed.")
	}
	return err
}

func (a *app) serviceStatus(s service.Service) error {
	status, err := s.Status()
	if err != nil {
		return err
	}
	log := quote.Terminal(s.Log())
	switch status.State {
	case service.Running:
		fmt.Fprintf(a.stdout, "The service is running as process %d.\nIts log is %s\n", status.Pid, log)
		return nil
	case service.Failing:
		return fmt.Errorf("the service is %s. Its log, %s, ends:\n%s", status.State, log, s.LastWords())
	}
	return fmt.Errorf("the service is %s\nStart it with `termux-mcp service start`", status.State)
}
