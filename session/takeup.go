package session

import (
	"path/filepath"
	"slices"
	"strings"

	"termux-mcp/internal/keeper"
	"termux-mcp/internal/keeper/store"
)

// A session whose process has gone moves to the ring of the first Manager that is asked for it. Until then it stays
// where that process's successor will look, so that a passing stdio process takes nothing from a daemon that restarts.

func (m *Manager) otherRings() []string {
	if m.opts.Keeper.Rings == nil {
		return nil
	}
	return slices.DeleteFunc(m.opts.Keeper.Rings(), func(ring string) bool { return ring == m.opts.Dir })
}

// kind is "daemon" or "stdio".
func kind(ring string) string {
	kind, _, _ := strings.Cut(filepath.Base(ring), "-")
	return kind
}

// find returns the session with this id, from whichever ring, or nil.
func (m *Manager) find(id string) *Session {
	if s := m.own(id); s != nil {
		return s
	}
	for _, ring := range m.otherRings() {
		state, err := store.ReadOne(ring, id)
		if err != nil {
			continue
		}
		m.opts.Keeper.Borrow(ring, func() { m.takeUp(ring, state) })
		if m.own(id) == nil && state.Service != "" {
			return m.visit(ring, state)
		}
	}
	return m.own(id)
}

// takeUp moves a session here from a ring that we have borrowed.
func (m *Manager) takeUp(ring string, state store.State) {
	m.takingUp.Lock()
	defer m.takingUp.Unlock()
	if m.own(state.ID) != nil || !m.enter() {
		return
	}
	defer m.tasks.Done()
	if _, err := store.ReadOne(ring, state.ID); err != nil { // another was first
		return
	}
	claim := m.claim(state)
	entry, err := m.store.Take(ring, state.ID)
	if err != nil {
		m.opts.Warn(err)
		return
	}
	m.resume(entry, claim, kind(ring) != kind(m.opts.Dir))
}

// survey takes up what nobody else will: all that a process of our own kind has left, and commands that nothing keeps
// any more. It returns the rest of what find can find in other rings.
func (m *Manager) survey() (others []Record) {
	for _, ring := range m.otherRings() {
		abandoned := false
		m.opts.Keeper.Borrow(ring, func() {
			abandoned = true
			for _, state := range store.Read(ring, func(error) {}) {
				if kind(ring) == kind(m.opts.Dir) || state.Running && !keeper.Kept(ring, state) {
					m.takeUp(ring, state)
				}
			}
		})
		for _, state := range store.Read(ring, func(error) {}) {
			if abandoned || state.Service != "" {
				others = append(others, recordOf(store.Peek(ring, state).State()))
			}
		}
	}
	return others
}
