// Package advice attaches to an error a remedy that needs a shell. The remedy stays out of the error's text, because only
// the layer that knows the client can tell whether it may run commands, or must ask the user.
package advice

import "errors"

type remedied struct {
	error
	remedy string
}

func (r remedied) Unwrap() error { return r.error }

// WithCommand attaches a remedy, worded as an order such as "edit it with sed".
func WithCommand(err error, remedy string) error { return remedied{err, remedy} }

// Command returns the remedy of err, or "".
func Command(err error) string {
	r, _ := errors.AsType[remedied](err)
	return r.remedy
}
