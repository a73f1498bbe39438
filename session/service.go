package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"termux-mcp/internal/keeper"
	"termux-mcp/internal/keeper/store"
)

const maxServices = 8

// idOf returns the id of a service's latest session, or else its argument.
func (m *Manager) idOf(name string) string {
	if store.WasIssued(name) || keeper.CheckServiceName(name) != nil {
		return name
	}
	if service, found := m.folder.Service(name); found {
		return service.Session
	}
	latest := Record{ID: name}
	for _, s := range m.all() { // one that has been ended for good
		if record := s.Record(); record.Service == name && record.Started.After(latest.Started) {
			latest = record
		}
	}
	return latest.ID
}

// startService returns the service if it runs with this command, and otherwise starts it, in place of any other of its name.
func (m *Manager) startService(ctx context.Context, cmd Command, env []string, client string) (*Session, error) {
	if err := keeper.CheckServiceName(cmd.Service); err != nil {
		return nil, err
	}
	if cmd.Terminal || cmd.Timeout > 0 {
		return nil, errors.New("a service runs until it is killed, and takes neither pty nor timeout; nothing ran")
	}
	defer m.folder.LockServices()()
	before, found := m.folder.Service(cmd.Service)
	if !found && len(m.folder.Services()) >= maxServices {
		return nil, fmt.Errorf("there are %d services already, which is the limit; end one first. Nothing ran", maxServices)
	}
	if s := m.find(before.Session); s != nil && !s.isEnding() {
		if before.Line == cmd.Line && string(before.Dir) == cmd.Dir && (len(env) == 0 || slices.Equal(before.Env, env)) {
			return s, nil
		}
		if err := s.Kill(context.WithoutCancel(ctx), ""); err != nil {
			return nil, err
		}
	}
	s, err := m.launchService(keeper.Service{
		Name: cmd.Service, Client: client, Line: cmd.Line, Dir: keeper.Raw(cmd.Dir), Stdin: cmd.Stdin, Env: env, Permanent: cmd.Permanent,
	})
	if err != nil {
		service, _ := m.folder.Service(cmd.Service)
		err = errors.Join(err, m.folder.ForgetService(cmd.Service, service.Session))
	}
	return s, err
}

// launchService stores the service before it starts, so that a kill between the two cannot make it run twice.
func (m *Manager) launchService(service keeper.Service) (*Session, error) {
	entry := m.store.AddService()
	service.Session = entry.ID
	if err := m.folder.SaveService(service); err != nil {
		m.opts.Warn(fmt.Errorf("the next daemon will not start the service %s: %w", service.Name, err))
	}
	cmd := Command{Line: service.Line, Dir: string(service.Dir), Stdin: service.Stdin, Service: service.Name, Permanent: service.Permanent}
	s, err := m.launch(entry, cmd, service.Env, service.Client, func() {})
	if err == nil {
		s.revealID()
		s.leaveRunning()
	}
	return s, err
}

// startServices starts those that do not run.
func (m *Manager) startServices() {
	if len(m.folder.Services()) == 0 {
		return
	}
	defer m.folder.LockServices()()
	for _, service := range m.folder.Services() {
		var err error
		switch s := m.find(service.Session); {
		case s != nil && s.runsOn():
		case !m.opts.Keeper.Allows(service.Client):
			err = m.folder.ForgetService(service.Name, service.Session)
		default:
			if err = CheckDir(string(service.Dir)); err == nil {
				_, err = m.launchService(service)
			}
		}
		if err != nil {
			m.opts.Warn(fmt.Errorf("the service %s did not start: %w", service.Name, err))
		}
	}
}

// runsOn first waits for the end of a command that is being ended.
func (s *Session) runsOn() bool {
	if s.isEnding() {
		<-s.done
	}
	return s.Record().Running
}

// snapshot shows a service that another living process follows, as it is now.
func (m *Manager) snapshot(dir string, state store.State) *Session {
	s := m.newSession(store.Peek(dir, state))
	s.followerDir = dir
	close(s.done)
	return s
}

func (s *Session) killElsewhere(sig syscall.Signal, ends bool) {
	if !ends {
		keeper.Signal(s.followerDir, s.entry.State(), sig)
		return
	}
	keeper.End([]string{s.followerDir}, s.entry.ID, string(Killed), nil)
	for deadline := time.Now().Add(keeper.EndLimit); s.Record().Running && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if state, err := store.ReadOne(s.followerDir, s.entry.ID); err == nil {
			s.entry = store.Peek(s.followerDir, state)
		}
	}
}
