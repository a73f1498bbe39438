package api

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
)

// Kind says why a call failed.
type Kind string

// The kinds of failure.
const (
	BadInput  Kind = "bad-input"   // the action was not attempted
	NoPackage Kind = "no-package"  // the command is not installed
	NoApp     Kind = "no-app"      // nothing answered
	Denied    Kind = "denied"      // Android has not granted a permission
	NotOnPlay Kind = "not-on-play" // the Google Play build lacks the feature
	Timeout   Kind = "timeout"     // the app answers, but the work outlasted the wait
	Failed    Kind = "failed"      // an error from the app, or output that makes no sense
)

// Error is a failure with its remedy. Both are one line.
type Error struct {
	Kind  Kind
	Cause string
	Fix   string
}

func (e *Error) Error() string { return e.Cause + "; " + e.Fix }

func kindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}

func badInput(cause, fix string) error { return &Error{BadInput, cause, fix} }

func notOnPlay(program string) error {
	return &Error{NotOnPlay, program + " is not available in the Google Play build of Termux",
		"use Termux and Termux:API from F-Droid or GitHub"}
}

// unexpected is the error for output that is not the command's answer.
func unexpected(program, output string) error {
	cause := program + " printed nothing"
	if strings.TrimSpace(output) != "" {
		cause = program + " printed " + excerpt(output)
	}
	return &Error{Failed, cause, "try again; if it persists, update the Termux:API app and run: pkg upgrade termux-api"}
}

// excerpt quotes the start of a text on one line.
func excerpt(text string) string {
	const limit = 300
	text = strings.TrimSpace(text)
	if len(text) > limit {
		return strconv.Quote(strings.ToValidUTF8(text[:limit], "")) + "..."
	}
	return strconv.Quote(text)
}

// withoutPath is the text of a file error, for a message that quotes the path itself.
func withoutPath(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return err.Error()
}
