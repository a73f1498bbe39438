package session

import (
	"slices"

	"termux-mcp/internal/keeper"
	"termux-mcp/internal/keeper/store"
)

// A session whose process has gone moves to the session folder of the first Manager that is asked for it. Until then it stays
// where that process's successor will look, so that a passing stdio process takes nothing from a daemon that restarts.

func (m *Manager) otherDirs() []string {
	if m.opts.Keeper.Borrow == nil {
		return nil
	}
	return slices.DeleteFunc(m.folder.Dirs(), func(dir string) bool { return dir == m.opts.Dir })
}

// isDaemon says that the Manager starts the services when it opens, and ends them when it closes.
func (m *Manager) isDaemon() bool {
	return m.opts.Keeper.Borrow != nil && keeper.Kind(m.opts.Dir) == "daemon"
}

// find returns the session with this id, from whichever session folder, or nil.
func (m *Manager) find(id string) *Session {
	if s := m.own(id); s != nil {
		return s
	}
	for _, dir := range m.otherDirs() {
		state, err := store.ReadOne(dir, id)
		if err != nil {
			continue
		}
		m.opts.Keeper.Borrow(dir, func() { m.takeUp(dir, state) })
		if m.own(id) == nil && state.Service != "" {
			return m.snapshot(dir, state)
		}
	}
	return m.own(id)
}

// takeUp moves a session here from a session folder that we have borrowed.
func (m *Manager) takeUp(dir string, state store.State) {
	m.takingUp.Lock()
	defer m.takingUp.Unlock()
	if m.own(state.ID) != nil || !m.enter() {
		return
	}
	defer m.tasks.Done()
	if _, err := store.ReadOne(dir, state.ID); err != nil { // another was first
		return
	}
	job := m.attach(state)
	entry, err := m.store.Take(dir, state.ID)
	if err != nil {
		m.opts.Warn(err)
		return
	}
	m.resume(entry, job, keeper.Kind(dir) != keeper.Kind(m.opts.Dir))
}

// scanOthers takes up what nobody else will: all that a process of our own kind has left, and commands that nothing keeps
// any more. It returns the rest of what find can find in other session folders.
func (m *Manager) scanOthers() (others []Record) {
	for _, dir := range m.otherDirs() {
		abandoned := false
		m.opts.Keeper.Borrow(dir, func() {
			abandoned = true
			for _, state := range store.Read(dir, func(error) {}) {
				if keeper.Kind(dir) == keeper.Kind(m.opts.Dir) || state.Running && !keeper.HasKeeper(dir, state) {
					m.takeUp(dir, state)
				}
			}
		})
		for _, state := range store.Read(dir, func(error) {}) {
			if abandoned || state.Service != "" {
				others = append(others, recordOf(store.Peek(dir, state).State()))
			}
		}
	}
	return others
}
