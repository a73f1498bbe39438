// Package remarks joins the remarks that a result has for its reader.
package remarks

import "strings"

// Join leaves out the remarks that are empty or were made already. A space follows a sentence, and a semicolon a clause.
func Join(remarks ...string) (all string) {
	for _, remark := range remarks {
		switch {
		case strings.Contains(all, remark):
		case all == "":
			all = remark
		case strings.HasSuffix(all, "."):
			all += " " + remark
		default:
			all += "; " + remark
		}
	}
	return all
}
