package screen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"termux-mcp/internal/base/proc"
)

// maxOutput bounds what adb may print. The largest output is a screenshot of a photo.
const maxOutput = 16 << 20

// Error is a failure with its remedy. Both are one line.
type Error struct {
	Cause, Fix string
	// NotConnected is set where no phone is connected, which only the owner can change.
	NotConnected bool
}

func (e *Error) Error() string { return e.Cause + "; " + e.Fix }

func fail(cause, fix string) error { return &Error{Cause: cause, Fix: fix} }

const reconnect = "the owner must turn on Wireless debugging and run `adb connect localhost:PORT`; `termux-mcp doctor` gives the steps"

// adb runs the adb program. An exit code is no error, as it may be that of the command on the phone.
func (c *Client) adb(ctx context.Context, stdin string, args ...string) (proc.Output, error) {
	out, err := c.spawn(ctx, stdin, append([]string{"adb"}, args...)...)
	switch {
	case errors.Is(err, proc.ErrNotFound):
		return out, fail("adb is not installed", "in Termux, run: pkg install android-tools")
	case errors.Is(err, context.DeadlineExceeded):
		return out, fail("the phone did not answer adb in time", "check that `adb shell true` works, or raise MCP_WAIT")
	}
	return out, err
}

// quoteTail is the end of what a program printed, where its complaint is, on one line.
func quoteTail(output []byte) string {
	text := strings.Join(strings.Fields(string(output[max(len(output)-300, 0):])), " ")
	return fmt.Sprintf("%q", text)
}

// A device is a phone that adb can use.
type device struct {
	*Client
	serial string
}

// connect picks the phone. It does not leave that to adb, which would also count the dead connection that
// every change of the Wireless debugging port leaves behind.
func (c *Client) connect(ctx context.Context) (device, error) {
	out, err := c.adb(ctx, "", "devices")
	if err != nil {
		return device{}, err
	}
	if out.Exit.Code != 0 {
		return device{}, fail("`adb devices` failed with "+quoteTail(out.Stderr), "run `adb kill-server`, and try it in Termux")
	}
	var ready []string
	var unusable error
	for line := range strings.Lines(string(out.Stdout)) {
		serial, state, ok := strings.Cut(strings.TrimSpace(line), "\t")
		switch {
		case !ok || c.opts.Serial != "" && serial != c.opts.Serial:
		case state == "device":
			ready = append(ready, serial)
		case state == "unauthorized":
			unusable = fail(serial+" has not authorised this adb", "the owner must accept the prompt on the phone, or pair again")
		case unusable == nil:
			unusable = &Error{fmt.Sprintf("%s is %s", serial, state), reconnect, true}
		}
	}
	switch {
	case len(ready) == 1:
		return device{c, ready[0]}, nil
	case len(ready) > 1:
		return device{}, fail("adb has several devices: "+strings.Join(ready, ", "),
			"run `adb disconnect SERIAL` for the others, or `termux-mcp config set ANDROID_SERIAL SERIAL` and restart")
	case c.opts.Serial != "":
		return device{}, cmp.Or(unusable, error(&Error{"ANDROID_SERIAL is " + c.opts.Serial + ", which adb does not have", reconnect, true}))
	}
	return device{}, cmp.Or(unusable, error(&Error{"no phone is connected to adb", reconnect, true}))
}

// execOut returns what a fixed command prints on both streams, byte for byte. adb does not pass on its exit code.
func (d device) execOut(ctx context.Context, command string) ([]byte, error) {
	out, err := d.adb(ctx, "", "-s", d.serial, "exec-out", command)
	if err == nil && out.Exit.Code != 0 {
		err = &Error{"adb failed with " + quoteTail(out.Stderr), reconnect, true}
	}
	return out.Stdout, err
}

// shell runs a script of ours on the phone. adb gives its arguments to a shell unquoted, so
// any text from elsewhere goes in stdin, where no shell parses it and no list of processes shows it.
func (d device) shell(ctx context.Context, script, stdin string) error {
	const unknown = "; the action may have been done, or a part of it"
	const look = "call screen_look before you repeat it"
	out, err := d.adb(ctx, stdin, "-s", d.serial, "shell", script)
	if failure, ok := errors.AsType[*Error](err); ok {
		return fail(failure.Cause+unknown, look)
	}
	// These programs exit with 0 after some of their errors.
	output := string(out.Stdout) + "\n" + string(out.Stderr)
	switch {
	case err != nil:
		return err
	case strings.Contains(output, "INJECT_EVENTS"):
		return fail("Android forbids adb to touch the screen",
			`the owner must turn on "USB debugging (Security settings)" in Developer options`)
	case out.Exit.Code != 0 || strings.Contains("\n"+output, "\nError") || strings.Contains(output, "Exception"):
		return fail(fmt.Sprintf("adb ended with status %d and printed %s%s", out.Exit.Code, quoteTail([]byte(output)), unknown), look)
	}
	return nil
}
