package keeper

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/atomicfile"
	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/keeper/store"
)

const (
	serviceSuffix = ".service"
	// The pause before a service starts again doubles from the first to the second. A run as long as that resets it.
	firstPause, longestPause = time.Second, time.Minute
)

var serviceName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{0,31}$`)

// Service is the content of NAME.service: what a daemon needs to start the command again.
type Service struct {
	Name    string `json:"-"`
	Session string `json:"session_id"` // of its latest start by a daemon
	Client  string `json:"client,omitempty"`

	Line      string   `json:"command"`
	Dir       Raw      `json:"cwd"`
	Stdin     string   `json:"stdin,omitempty"`
	Env       []string `json:"env,omitempty"` // only those that the call gave
	Permanent bool     `json:"permanent,omitempty"`
}

// CheckServiceName accepts a name that cannot be taken for a session's id, a pid or a path.
func CheckServiceName(name string) error {
	if !serviceName.MatchString(name) || store.WasIssued(name) {
		return fmt.Errorf("%.40q cannot name a service; use a letter and then up to 31 letters, digits or _.-, such as \"bot\"", name)
	}
	return nil
}

// LockServices lets one process at a time start a service, so that it runs once.
func (h Folder) LockServices() (unlock func()) { return h.lock("services.lock") }

// Service returns the service of that name.
func (h Folder) Service(name string) (s Service, found bool) {
	if CheckServiceName(name) != nil {
		return s, false
	}
	data, _ := os.ReadFile(h.join(name + serviceSuffix))
	s.Name = name
	found = json.Unmarshal(data, &s) == nil
	return s, found
}

// Services lists them by name.
func (h Folder) Services() (services []Service) {
	entries, _ := os.ReadDir(string(h))
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), serviceSuffix); ok {
			if s, found := h.Service(name); found {
				services = append(services, s)
			}
		}
	}
	return services
}

// SaveService adds or replaces a service.
func (h Folder) SaveService(s Service) error {
	data, _ := json.Marshal(s) // cannot fail for this type
	return atomicfile.WriteFile(h.join(s.Name+serviceSuffix), data, 0o600)
}

// ForgetService keeps any daemon from starting the service again, unless it has been replaced since that session.
func (h Folder) ForgetService(name, session string) error {
	if s, found := h.Service(name); !found || s.Session != session {
		return nil
	}
	err := os.Remove(h.join(name + serviceSuffix))
	atomicfile.SyncDir(string(h))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// runAgain waits, starts a service whose last run has ended, and follows it. The pause is in the record,
// so the next follower goes on with it.
func (j *Job) runAgain(last outcome, events Events) outcome {
	r := j.run.Load()
	if j.entry.State().RestartAt.IsZero() {
		j.pause(describe(last.exit), last.exit, events)
	}
	r.kill(true)
	select {
	case <-time.After(time.Until(j.entry.State().RestartAt)):
	case <-r.endAsked:
		last.cause = cmp.Or(r.storedCause(), causeLost)
	case last.cause = <-j.end:
	case <-j.leave:
		if len(j.end) == 0 {
			return outcome{goesOn: true}
		}
		last.cause = <-j.end
	}
	if last.cause = cmp.Or(last.cause, r.storedCause()); last.cause != "" {
		return last
	}
	if !j.client.opts.Allows(r.spec.Client) {
		_ = r.folder.ForgetService(r.spec.Service, r.spec.ID) // each daemon asks again before it starts it
		last.cause = CauseRevoked
		return last
	}
	next, err := j.client.newRun(r.spec, nil)
	if err != nil {
		j.pause(fmt.Sprintf("could not start in %s: %v", r.spec.Dir, err), nil, events)
		return last
	}
	closeFiles(r.outputs)
	j.run.Store(next)
	j.entry.Update(func(state *store.State) {
		j.noteShell(state)
		state.Restarts, state.RestartedAt = state.Restarts+1, time.Now()
	})
	if cause := next.storedCause(); cause != "" { // the owner may have looked just before it started
		j.End(cause)
	}
	return j.watch(events)
}

// pause sets the time of the next start, and says why in the service's own stderr.
func (j *Job) pause(why string, exit *proc.Exit, events Events) {
	state := j.entry.State()
	pause := min(max(2*state.Pause, firstPause), longestPause)
	if state.RestartAt.IsZero() && time.Since(cmp.Or(state.RestartedAt, state.Started)) >= longestPause {
		pause = firstPause
	}
	j.entry.Append(1, fmt.Appendf(nil, "[termux-mcp: %s %s; it starts again in %s]\n", state.Service, why, pause))
	j.entry.Update(func(state *store.State) {
		setExit(state, exit)
		state.Pause, state.RestartAt = pause, time.Now().Add(pause)
	})
	events.Output()
	events.Exited()
}

func describe(exit *proc.Exit) string {
	switch {
	case exit == nil:
		return "has ended"
	case exit.Signal != 0:
		return "died of " + unix.SignalName(exit.Signal)
	}
	return fmt.Sprint("exited with code ", exit.Code)
}
