package doctor

import "termux-mcp/internal/state"

// undo says whether commands can be undone: by the daemon that runs, or else by one that started here.
func (d Doctor) undo() {
	var why string
	if daemons := state.Dir(d.Config.StateDir).Daemons(); len(daemons) > 0 && (daemons[0].Records || daemons[0].Unrecorded != "") {
		why = daemons[0].Unrecorded
	} else if err := d.WhyUnrecorded(); err != nil {
		why = err.Error()
	}
	if why == "" {
		d.Report(Finding{OK, "undo", "covers commands too", ""})
	} else {
		d.Report(Finding{Note, "undo", "does not cover commands: " + why, ""})
	}
}
