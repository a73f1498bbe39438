package guard

import (
	"slices"
	"strings"
)

// oneOf reports whether word is in a space-separated list.
func oneOf(word, list string) bool {
	for item := range strings.SplitSeq(list, " ") {
		if item == word && item != "" {
			return true
		}
	}
	return false
}

// arguments are a program's arguments as getopt reads them.
type arguments struct {
	options  []option
	operands []string
}

type option struct{ name, value string }

// parseArgs reads options before, between and after the operands. withValue lists the options that take a value.
func parseArgs(args []string, withValue string) arguments {
	var a arguments
	for len(args) > 0 {
		var ended bool
		args, ended = a.readOptions(args, withValue)
		if ended || len(args) == 0 {
			break
		}
		a.operands, args = append(a.operands, args[0]), args[1:]
	}
	a.operands = append(a.operands, args...)
	return a
}

// parseLeading reads options up to the first operand, as programs do that run another.
func parseLeading(args []string, withValue string) arguments {
	var a arguments
	a.operands, _ = a.readOptions(args, withValue)
	return a
}

// readOptions consumes options up to the next operand. ended reports that "--" ended them, so that all the rest are operands.
func (a *arguments) readOptions(args []string, withValue string) (rest []string, ended bool) {
	add := func(name, value string, attached bool) {
		if !attached && oneOf(name, withValue) && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		a.options = append(a.options, option{name, value})
	}
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			return args, true
		}
		if arg[1] == '-' {
			add(strings.Cut(arg, "="))
			continue
		}
		for i := 1; i < min(len(arg), maxFields); i++ {
			name := "-" + arg[i:i+1]
			if oneOf(name, withValue) {
				add(name, arg[i+1:], i+1 < len(arg))
				break
			}
			add(name, "", true)
		}
	}
	return args, false
}

// value returns the value of the first option that is among names.
func (a arguments) value(names string) (string, bool) {
	i := slices.IndexFunc(a.options, func(o option) bool { return oneOf(o.name, names) })
	if i < 0 {
		return "", false
	}
	return a.options[i].value, true
}

func (a arguments) has(names string) bool {
	_, ok := a.value(names)
	return ok
}

// hasOperand reports whether any operand is among words.
func (a arguments) hasOperand(words string) bool {
	return slices.ContainsFunc(a.operands, func(s string) bool { return oneOf(s, words) })
}

// onlyHelp reports whether the program would only print its help or version.
func (a arguments) onlyHelp() bool { return a.has("--help --version") }
