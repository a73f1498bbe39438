// Package cli is the command line, one file a subcommand. It reads the flags and the environment, calls
// package owner, daemon or laptop, and prints.
package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"termux-mcp/internal/base/quote"
	"termux-mcp/internal/config"
)

// command is one subcommand.
type command struct {
	name     string
	usage    string // what follows the name
	summary  string
	details  string
	unlisted bool // help leaves it out, since only termux-mcp itself runs it
	run      func(*app, []string) error
}

// app is what a subcommand gets from its process: the environment, the machine and the standard streams.
type app struct {
	env            []string
	host           host
	stdin          io.Reader
	stdout, stderr io.Writer
	remote         *remoteRequest // set while the daemon runs a laptop's command
}

// usageError is wrong usage, which exits with 2.
type usageError string

func (e usageError) Error() string { return string(e) }

// exitCode is a failure that the command has already described.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprint("exit code ", int(e)) }

const errReported = exitCode(1)

// Main runs the program and returns its exit code: 0, 1 for a failure, 2 for wrong usage or a bad setting.
func Main(args []string) int {
	a := &app{env: os.Environ(), stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	a.host, args = detect(a.env, args)
	c, args, err := pick(args)
	if err == nil {
		err = c.run(a, args)
	}
	return a.finish(c, err)
}

// finish reports how a command ended, and returns the exit code.
func (a *app) finish(c command, err error) int {
	code, reported := errors.AsType[exitCode](err)
	_, wrongUsage := errors.AsType[usageError](err)
	_, badSetting := errors.AsType[config.Error](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, flag.ErrHelp):
		a.describe(c)
		return 0
	case reported:
		return int(code)
	}
	a.report("termux-mcp: ", err)
	if wrongUsage {
		fmt.Fprintf(a.stderr, "See `%s`.\n", strings.TrimSpace("termux-mcp help "+c.name))
	}
	if wrongUsage || badSetting {
		return 2
	}
	return 1
}

func subcommands() []command {
	return slices.Concat(deviceCommands(), laptopCommands(), []command{versionCommand(), helpCommand()})
}

// pick finds the subcommand that args name. Without a name it is serve.
func pick(args []string) (command, []string, error) {
	name := "serve"
	if len(args) > 0 {
		switch first := args[0]; {
		case first == "-h" || first == "-help" || first == "--help":
			name, args = "help", args[1:]
		case first == "-v" || first == "-version" || first == "--version":
			name, args = "version", args[1:]
		case !strings.HasPrefix(first, "-"):
			name, args = first, args[1:]
		}
	}
	for _, c := range subcommands() {
		if c.name == name {
			return c, args, nil
		}
	}
	return command{}, nil, usageError(fmt.Sprintf("there is no command %q here", name))
}

// parse reads flags before, between and after the other arguments, of which it takes at most `most`.
// define may be nil.
func parse(args []string, most int, define func(*flag.FlagSet)) ([]string, error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	if define != nil {
		define(flags)
	}
	var rest []string
	for len(args) > 0 {
		err := flags.Parse(args)
		if errors.Is(err, flag.ErrHelp) {
			return nil, err
		}
		if err != nil {
			return nil, usageError(err.Error())
		}
		args = flags.Args()
		if len(args) > 0 {
			rest, args = append(rest, args[0]), args[1:]
		}
	}
	if len(rest) > most {
		return nil, usageError(fmt.Sprintf("unexpected argument %q", rest[most]))
	}
	return rest, nil
}

// done prints a command's last line, unless it has failed.
func (a *app) done(err error, line string) error {
	if err == nil {
		a.say("%s", line)
	}
	return err
}

// quietly returns a copy that prints no warnings.
func (a *app) quietly() *app {
	quiet := *a
	quiet.stderr = io.Discard
	return &quiet
}

func (a *app) warn(err error) { a.report("termux-mcp: warning: ", err) }

// report escapes control characters, as an error may quote a file's name or a peer's words.
func (a *app) report(prefix string, err error) {
	lines := strings.Split(strings.ReplaceAll(err.Error(), "\t", "  "), "\n")
	for i, line := range lines {
		lines[i] = quote.Terminal(line)
	}
	a.remark("%s%s", prefix, strings.Join(lines, "\n"))
}
