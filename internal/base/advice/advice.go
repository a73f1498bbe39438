// Package advice carries a remedy that takes a shell beside an error, and not in its text. Only the layer that knows the
// caller can tell whether the caller may run it, or must ask the user.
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
