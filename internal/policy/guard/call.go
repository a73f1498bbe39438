package guard

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// call interprets a simple command.
func (j *judge) call(sh *shell, c *syntax.CallExpr, stdin string) string {
	argv := j.fields(sh, c.Args...)
	for _, a := range c.Assigns {
		if len(argv) > 0 && a.Name != nil { // the assignment is for this command alone
			defer sh.put(a.Name.Value, j.lookup(sh, a.Name.Value))
		}
		j.assign(sh, a, len(argv) > 0)
	}
	if len(argv) == 0 {
		return ""
	}
	if body, ok := sh.funcs[argv[0]]; ok {
		return j.function(sh, argv, body, stdin)
	}
	if argv[0] == "test" || argv[0] == globBracket { // Expansion has marked the command [ as a glob.
		j.forgetTested(sh, c)
		return ""
	}
	return j.run(sh, argv, stdin)
}

// function interprets a call of a shell function. A recursive call is not entered.
func (j *judge) function(sh *shell, argv []string, body *syntax.Stmt, stdin string) string {
	name := argv[0]
	if slices.Contains(j.calling, name) {
		return unknown
	}
	if j.isForkBomb(name, body) {
		j.refuse(ForkBomb, "the function "+quoteWord(name)+" starts copies of itself without end")
	}
	params, shadowed, calling := sh.params, sh.shadowed, j.calling
	sh.params, sh.shadowed, j.calling = argv[1:], map[string]variable{}, append(j.calling, name)
	out := j.stmt(sh, body, stdin)
	for name, v := range sh.shadowed {
		sh.put(name, v)
	}
	sh.params, sh.shadowed, j.calling = params, shadowed, calling
	return out
}

// run judges a builtin or a program with its expanded arguments.
func (j *judge) run(sh *shell, argv []string, stdin string) string {
	if len(argv) == 0 {
		return ""
	}
	if !j.spend(8*len(argv)) || !j.enter() {
		return unknown
	}
	defer j.leave()
	name, args := j.program(sh, argv[0]), argv[1:]
	if out, ok := j.builtin(sh, name, args, stdin); ok {
		return out
	}
	if out, ok := j.knownOutput(sh, name, args, stdin); ok {
		return out
	}
	if out, ok := j.wrapper(sh, name, args, stdin); ok {
		return out
	}
	j.earlierArgs = append(j.earlierArgs, args...)
	if name == "" { // the user's own program may make any folder
		j.earlierArgs = append(j.earlierArgs, unknown)
	}
	if name == "find" {
		return j.find(sh, args)
	}
	j.deletion(sh, name, args)
	for _, target := range diskTargets(name, args) {
		j.overwrite(sh, quoteWord(name), target)
	}
	j.power(name, args)
	if name == "tee" {
		return stdin
	}
	return unknown
}

// program returns the name by which a system program is known, or "" for a file of the user's own, such as
// ./shutdown.
func (j *judge) program(sh *shell, word string) string {
	if !strings.Contains(word, "/") {
		return word
	}
	dir, name := path.Split(absolute(sh.cwd, word))
	dir = path.Clean(dir)
	for _, top := range []string{"", "/usr", "/usr/local", "/system", "/vendor", j.prefix, termuxPrefix} {
		if rest, ok := strings.CutPrefix(dir, top); ok && oneOf(rest, "/bin /sbin /xbin /bin/applets") {
			return name
		}
	}
	return ""
}

// builtin interprets the commands that change the shell itself.
func (j *judge) builtin(sh *shell, name string, args []string, stdin string) (out string, ok bool) {
	switch name {
	case ":", "true", "false", "exit", "return":
	case "cd", "pushd":
		j.chdir(sh, args)
	case "popd":
		sh.cwd, sh.oldCwd = sh.oldCwd, unknown
	case "set":
		if _, operands := sh.setOptions(args); len(operands) > 0 {
			sh.params = operands
		}
	case "shift":
		n := 1
		if len(args) > 0 {
			n, _ = strconv.Atoi(args[0])
		}
		if n > 0 && n <= len(sh.params) && !slices.ContainsFunc(sh.params[:n], isUnknown) {
			sh.params = sh.params[n:]
		}
	case "unset":
		for _, arg := range args {
			j.set(sh, arg)
			delete(sh.funcs, arg)
		}
	case "read", "getopts", "mapfile", "readarray":
		for _, arg := range args {
			j.set(sh, arg, unknown)
		}
	case "eval":
		source := strings.Join(args, " ")
		sh.hasUnknownVars = sh.hasUnknownVars || isUnknown(source)
		return j.script(sh, source, stdin), true
	case ".", "source":
		if len(args) > 0 && isStdin(args[0]) {
			j.script(sh, stdin, unknown)
		}
		sh.hasUnknownVars, j.earlierArgs = true, append(j.earlierArgs, unknown)
		return unknown, true
	case "trap":
		if operands := parseLeading(args, "").operands; len(operands) > 1 {
			// The handler runs at an unknown time, so nothing is known of the folder or the variables then.
			later := j.fork(sh)
			later.cwd, later.hasUnknownVars = unknown, true
			for name := range later.vars {
				j.set(later, name, unknown)
			}
			j.script(later, operands[0], unknown)
		}
	default:
		return "", false
	}
	return "", true
}

func isStdin(file string) bool { return oneOf(file, "- /dev/stdin /dev/fd/0 /proc/self/fd/0") }
