package session

import (
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"termux-mcp/session/internal/process"
	"termux-mcp/session/internal/store"
)

// These functions work on a Manager's folder from any process, whether or not a Manager has it open.

// Records reads a ring's records, oldest first, without changing anything.
// Each damaged one is reported and left out.
func Records(dir string, damaged func(error)) []Record {
	var records []Record
	for _, state := range store.Read(dir, damaged) {
		records = append(records, recordOf(state))
	}
	return records
}

// Running lists the commands of a ring that really run, oldest first.
// Where no Manager has the ring, Records also calls those running that have ended since.
func Running(dir string) []Record {
	var records []Record
	for _, state := range store.Read(dir, func(error) {}) {
		if p := adopt(dir, state); p != nil {
			if !p.Over() {
				records = append(records, recordOf(state))
			}
			p.Close()
		}
	}
	return records
}

// End ends the running command with this id in any of the rings, or with an empty id all of them,
// and returns those that it ended. Their results give the cause once a Manager sees them.
func End(dirs []string, id string, cause Cause) []Record {
	var mu sync.Mutex
	var ended []Record
	end := func(dir string, state store.State) {
		if p := adopt(dir, state); p != nil && p.EndFromOutside(string(cause)) {
			mu.Lock()
			defer mu.Unlock()
			ended = append(ended, recordOf(state))
		}
	}
	// If we are part of one of the commands, that goes last: its Manager will end us with it.
	ownSession, _ := unix.Getsid(0)
	var own []func()
	var others sync.WaitGroup
	for _, dir := range dirs {
		for _, state := range store.Read(dir, func(error) {}) {
			switch {
			case id != "" && state.ID != id:
			case state.Pid == ownSession:
				own = append(own, func() { end(dir, state) })
			default:
				others.Go(func() { end(dir, state) })
			}
		}
	}
	others.Wait()
	for _, endOwn := range own {
		endOwn()
	}
	slices.SortFunc(ended, byStart)
	return ended
}

// adopt returns the process of a running record, or nil if there is none any more.
func adopt(dir string, state store.State) *process.Process {
	if !state.Running {
		return nil
	}
	return process.Adopt(process.ID{Pid: state.Pid, Birth: state.Birth}, !state.Terminal, filesOf(dir, state.ID))
}

func filesOf(dir, id string) process.Files {
	base := filepath.Join(dir, id)
	return process.Files{Exit: base + store.ExitSuffix, Cause: base + store.CauseSuffix, Temp: dir}
}
