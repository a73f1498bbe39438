//go:build unix

package cli

import (
	"errors"
	"fmt"
	"strings"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/instance"
	"termux-mcp/internal/owner"
	"termux-mcp/internal/termux/service"
)

const (
	serviceStopped = "The service is stopped until `termux-mcp service start`."
	serviceRemoved = "The service and its boot script are removed. The token, the settings and the log stay.\n" +
		"All of Termux shares one wake lock; `termux-wake-unlock` releases it."
)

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
	return service.Service{Layout: a.serviceLayout(), Spawner: a.spawner()}
}

func (a *app) serviceLayout() service.Layout {
	return service.Layout{Prefix: a.host.Prefix, Home: a.host.Home, Program: a.host.Self}
}

// serviceOf is the service, for which a daemon is ready once it is listed in o's state folder.
func (a *app) serviceOf(o *owner.Owner) service.Service {
	s := a.newService()
	s.Ready = func(pid int) bool {
		_, listed := o.DaemonWithPid(pid)
		return listed && pid != 0
	}
	return s
}

func (a *app) service(args []string) error {
	words, err := parse(args, 1, nil)
	if err != nil {
		return err
	}
	switch action := strings.Join(words, ""); action {
	case "install", "start", "restart":
		return a.startService(action)
	case "stop", "remove":
		return a.endService(action)
	case "status":
		return a.serviceStatus(a.newService())
	}
	return usageError("service takes one of install, remove, start, stop, restart and status")
}

// stopService has runit stop its daemon, and then ends any that runit no longer knows.
func stopService(o *owner.Owner, stop func() error) error {
	err := stop()
	for _, orphan := range o.ServiceDaemons() {
		err = errors.Join(err, o.Terminate(orphan))
	}
	return err
}

func (a *app) endService(action string) error {
	o, err := a.locate(nil)
	if err != nil {
		return err
	}
	s, line := a.newService(), serviceStopped
	stop := s.Stop
	if action == "remove" {
		stop = func() error {
			found, err := s.Remove()
			if line = serviceRemoved; !found {
				line = "The service is not installed."
			}
			return err
		}
	}
	if err := stopService(o, stop); err != nil {
		return err
	}
	a.say("%s", line)
	for _, daemon := range o.State.Daemons() {
		a.say("Process %d still serves, outside the service. `termux-mcp stop` stops it.", daemon.Pid)
	}
	a.printEnded(o.EndLeftCommands())
	return nil
}

func (a *app) startService(action string) error {
	if err := a.newService().Available(); err != nil {
		return err
	}
	// A bad setting is better met here, before a working daemon is stopped.
	cfg, err := a.settings(nil)
	if err != nil {
		return err
	}
	o := a.ownerOf(instance.New(cfg, a.host, a.warn))
	s := a.serviceOf(o)
	if action == "install" {
		s.Env = s.EnvFor(cfg, a.env)
		if err := s.Install(); err != nil {
			return err
		}
	}
	if names := service.FromEnvironment(cfg); len(names) > 0 {
		a.warn(fmt.Errorf("the service does not see your environment, which sets %s\n"+
			"Put that in %s and run `termux-mcp service restart`", strings.Join(names, ", "), cfg.File))
	}
	status, _ := s.Settled()
	old, running := o.DaemonWithPid(status.Pid)
	launch, leavesCommands := old.Launch()
	if action != "start" && running && old.Pid != 0 && !leavesCommands {
		a.say("Version %s ends its commands when it restarts. From this version on, they run on.", old.Version)
	}
	if action == "restart" && leavesCommands {
		if err := o.CheckProgram(launch); err != nil {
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
	a.say("The service is running as process %d.", status.Pid)
	if daemon, ok := o.DaemonWithPid(status.Pid); ok {
		a.printAddresses(daemon)
	}
	if action == "install" {
		a.say("Its commands get this shell's PATH. After changing that, install the service again.")
		if !a.host.Play() {
			a.say("To start it at boot, install the Termux:Boot app and open it once.")
		}
		a.say("`termux-mcp connect` sets up a client; `termux-mcp doctor` checks the phone.")
	}
	return nil
}

func (a *app) serviceStatus(s service.Service) error {
	status, err := s.Status()
	if err != nil {
		return err
	}
	log := quote.Terminal(s.Log())
	switch status.State {
	case service.Running:
		a.say("The service is running as process %d.\nIts log is %s", status.Pid, log)
		return nil
	case service.Failing:
		return fmt.Errorf("the service is %s. Its log, %s, ends:\n%s", status.State, log, s.LatestError())
	case service.Starting:
		return errors.New("the service is about to start")
	}
	if o, err := a.quietly().locate(nil); err == nil {
		if orphans := o.ServiceDaemons(); len(orphans) > 0 {
			return fmt.Errorf("process %d serves, but termux-services was killed, so nothing would start it again\n"+
				"`termux-mcp service start` mends that, and its commands run on", orphans[0].Pid)
		}
	}
	return fmt.Errorf("the service is %s\nStart it with `termux-mcp service start`", status.State)
}
