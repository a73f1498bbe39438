package session

import (
	"termux-mcp/internal/keeper"
	"termux-mcp/internal/keeper/store"
)

// These functions work on a Manager's folder from any process, whether or not a Manager has it open.
// termux-mcp itself uses package keeper for that; they stay for the programs that import this one.

// Records reads a session folder's records, oldest first, without changing anything.
// Each damaged one is reported and left out.
func Records(dir string, damaged func(error)) []Record { return recordsOf(store.Read(dir, damaged)) }

// Running lists the commands of a session folder that really run, oldest first.
// Where nothing follows them, Records also calls those running that have ended since.
func Running(dir string) []Record { return recordsOf(keeper.Running(dir)) }

// End ends the running command with this id in any of the session folders, or with an empty id all of them,
// and returns those that it ended. Their results give the cause once a Manager sees them.
func End(dirs []string, id string, cause Cause) []Record {
	return recordsOf(keeper.End(dirs, id, string(cause), nil))
}

func recordsOf(states []store.State) (records []Record) {
	for _, state := range states {
		records = append(records, recordOf(state))
	}
	return records
}
