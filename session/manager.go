// Package session runs commands and keeps their results. A session is one command and its
// output; it belongs to no connection and to no daemon.
//
// A Session joins three things: a job (internal/keeper), its stored result (internal/keeper/store)
// and each client's position in the output (Reader). Manager.mu and Session.mu guard a few fields
// each, and nothing is called under them.
package session

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/keeper"
	"termux-mcp/internal/keeper/store"
)

// Errors that a caller may want to add a next step to.
var (
	ErrUnknown    = errors.New("is unknown")
	ErrEvicted    = errors.New("was evicted to make room for newer ones, or belongs to another termux-mcp process")
	ErrBusy       = errors.New("the command did not run")
	ErrNoTerminal = errors.New("has no terminal")
	ErrFinished   = errors.New("has finished and takes no input")
	errClosed     = errors.New("termux-mcp is shutting down or restarting; the command did not run")
)

// Options configure a Manager.
type Options struct {
	Spawner     proc.Spawner
	Shell       string
	ShellFlags  []string // go before -c
	Dir         string   // holds the sessions; no other process may use it
	MaxRunning  int
	MaxSessions int   // finished ones that have been read; as many again are held until they are read
	MaxOutput   int64 // kept from the start of one stream
	MaxSpool    int64 // on disk for all sessions
	Warn        func(error)
	// Admit, if set, can refuse a command at the last moment, when End can already find it.
	Admit func() error
	// Ended, if set, learns of the end of each command that Run has left running.
	Ended func(Record)
	// Remake, if set, claims Dir again after someone has deleted it.
	Remake func()
	// Keeper is for termux-mcp itself. Without it, the keeper of the commands is this program, started again with a flag of its own.
	Keeper keeper.Options
}

// Manager owns the running sessions and the finished ones that are kept.
type Manager struct {
	opts    Options
	store   *store.Store
	keeper  *keeper.Client
	folder  keeper.Folder
	slots   chan struct{}  // one token for each running command
	closing chan struct{}  // closed by Close and Detach
	tasks   sync.WaitGroup // all that may still write to the store

	takingUp sync.Mutex // one session at a time comes over from another session folder

	mu          sync.Mutex
	sessions    map[string]*Session
	leave       func(*Session) // what Close or Detach does to a session; nil before them
	long        []*Session
	longChanged chan struct{}
}

func init() { keeper.ServeIfAsked() }

// Open loads the sessions in opts.Dir, and takes up the commands that still run.
// Damage there is a warning, never an error.
func Open(opts Options) *Manager {
	m := &Manager{
		opts: opts, slots: make(chan struct{}, opts.MaxRunning), closing: make(chan struct{}),
		sessions: map[string]*Session{}, longChanged: make(chan struct{}),
	}
	m.folder = keeper.FolderOf(opts.Dir)
	m.keeper = keeper.NewClient(m.folder, opts.Spawner, opts.Keeper, opts.Warn)
	m.keeper.Join()
	jobs := map[string]*keeper.Job{}
	for _, state := range store.Read(opts.Dir, func(error) {}) {
		jobs[state.ID] = m.attach(state)
	}
	m.store = store.Open(store.Options{
		Dir: opts.Dir, MaxSessions: opts.MaxSessions, MaxOutput: opts.MaxOutput, MaxSpool: opts.MaxSpool,
		Warn: opts.Warn, Remake: m.remake, Removed: m.forget,
	})
	var resuming sync.WaitGroup // ending what is left of a lost command takes seconds
	for _, entry := range m.store.Entries() {
		job := jobs[entry.ID]
		delete(jobs, entry.ID)
		resuming.Go(func() { m.resume(entry, job, false) })
	}
	resuming.Wait()
	for _, job := range jobs {
		if job != nil { // its result has been evicted already
			job.Release()
		}
	}
	m.scanOthers()
	if m.isDaemon() {
		m.startServices()
	}
	return m
}

func (m *Manager) remake() {
	if m.opts.Remake != nil {
		m.opts.Remake()
	}
	m.keeper.Repair()
}

// add makes a session known.
func (m *Manager) add(s *Session) {
	m.mu.Lock()
	m.sessions[s.entry.ID] = s
	leave := m.leave
	m.mu.Unlock()
	if leave != nil {
		leave(s)
	}
}

func (m *Manager) forget(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.sessions, id)
}

func (m *Manager) all() []*Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.sessions))
}

// enter counts a call among the tasks, unless the manager is closing. The caller ends it with tasks.Done.
func (m *Manager) enter() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.leave == nil {
		m.tasks.Add(1)
	}
	return m.leave == nil
}

// Get finds a session by its id, or a service's by its name. One whose process has gone becomes this Manager's.
func (m *Manager) Get(id string) (*Session, error) {
	id = strings.TrimSpace(id)
	switch s := m.find(m.idOf(id)); {
	case s != nil:
		s.revealID()
		return s, nil
	case store.WasIssued(id):
		return nil, fmt.Errorf("session %s %w", id, ErrEvicted)
	}
	return nil, fmt.Errorf("session %.40q %w", id, ErrUnknown)
}

func (m *Manager) own(id string) *Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.sessions[id]
}

// List returns every session that Get can find, oldest first.
func (m *Manager) List() []Record {
	records := m.scanOthers()
	m.store.Trim() // its timer stands still while a phone sleeps
	for _, s := range m.all() {
		s.revealID()
		records = append(records, s.Record())
	}
	slices.SortFunc(records, byStart)
	return slices.CompactFunc(records, func(a, b Record) bool { return a.ID == b.ID }) // one may have moved meanwhile
}

// Detached lists the processes that commands have started, and that no session follows any more.
func (m *Manager) Detached() []keeper.Process { return m.folder.Detached(nil) }

func byStart(a, b Record) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID)) }

// longAfter is how long a command runs before LongRunning lists it.
const longAfter = 5 * time.Second

// LongRunning lists the commands that have been running for over five seconds, oldest first.
// changed closes when the list next changes.
func (m *Manager) LongRunning() (records []Record, changed <-chan struct{}) {
	m.mu.Lock()
	long, changed := slices.Clone(m.long), m.longChanged
	m.mu.Unlock()
	for _, s := range long {
		records = append(records, s.Record())
	}
	slices.SortFunc(records, byStart)
	return records, changed
}

// updateLong lists a session among the long ones, or takes it out once it is done.
func (m *Manager) updateLong(s *Session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	at := slices.Index(m.long, s)
	switch done := keeper.IsClosed(s.done); {
	case done && at >= 0:
		m.long = slices.Delete(m.long, at, at+1)
	case !done && at < 0:
		m.long = append(m.long, s)
	default:
		return
	}
	close(m.longChanged)
	m.longChanged = make(chan struct{})
}

// Repair stores again all that the manager still has, after someone has deleted its folder.
func (m *Manager) Repair() { m.store.Repair() }

// Close ends the running commands and saves them as cut off. The calls that were waiting return. A daemon's
// services end too; those of another process run on, as does a command that it took up from a daemon.
func (m *Manager) Close() {
	m.shutDown(func(s *Session) {
		if !m.isDaemon() && (s.foreign || s.entry.State().Service != "") {
			s.leave(Stopped)
		} else {
			s.end(Stopped)
		}
	})
}

// Detach is Close for a restart: commands run on, and the next Open of the folder takes them up.
// Those that cannot, as they have no keeper or no record on disk, are ended.
func (m *Manager) Detach() { m.shutDown(func(s *Session) { s.leave(Restarted) }) }

func (m *Manager) shutDown(leave func(*Session)) {
	m.mu.Lock()
	if m.leave == nil {
		m.leave = leave
		close(m.closing)
	}
	m.mu.Unlock()
	for _, s := range m.all() {
		leave(s)
	}
	idle := make(chan struct{})
	go func() {
		m.tasks.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(keeper.EndLimit): // a start that is stuck in the kernel must not hold up the exit
	}
	m.store.Release()
	m.keeper.Close()
}
