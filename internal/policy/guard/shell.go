package guard

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// shell is what is known of a shell's state at one point of a command.
type shell struct {
	cwd, oldCwd string
	// cwdIfCdFails is set when a cd in the current statement names a missing folder. The shell will remain in this one.
	cwdIfCdFails string
	// failedCd means that cwd is the result of such a cd, so that the refusal can name the cause.
	failedCd bool
	vars     map[string]variable // set by the command; they hide the Guard's environment
	funcs    map[string]*syntax.Stmt
	params   []string
	errexit  bool
	// shadowed holds what the running function's local variables hide; it is nil outside a function.
	shadowed map[string]variable
	// hasUnknownVars means that a variable we never saw set is not simply empty: a file was sourced, or set -u is on.
	hasUnknownVars bool
}

type variable struct {
	values   []string // none when unset, several in an array
	exported bool
}

func (j *judge) lookup(sh *shell, name string) variable {
	if v, ok := sh.vars[name]; ok {
		return v
	}
	switch name {
	case "PWD":
		return variable{values: []string{sh.cwd}}
	case "OLDPWD":
		return variable{values: []string{sh.oldCwd}}
	case "@", "*":
		return variable{values: sh.params}
	}
	position, _ := strconv.Atoi(name) // 0 unless it is $1, $2 and so on
	value, inherited := j.env[name]
	switch {
	case position > 0 && position <= len(sh.params):
		return variable{values: sh.params[position-1 : position]}
	case inherited:
		return variable{values: []string{value}, exported: true}
	case position > 0 && slices.ContainsFunc(sh.params, isUnknown), // an unknown one may stand for several
		position <= 0 && setByShell(name), sh.hasUnknownVars:
		return variable{values: []string{unknown}}
	}
	return variable{}
}

func setByShell(name string) bool {
	return !syntax.ValidName(name) || strings.HasPrefix(name, "BASH") || strings.HasPrefix(name, "EPOCH") ||
		oneOf(name, "_ RANDOM SRANDOM SECONDS LINENO PPID UID EUID HOSTNAME HOSTTYPE OSTYPE MACHTYPE SHLVL "+
			"REPLY OPTARG OPTIND MAPFILE FUNCNAME PIPESTATUS PATH IFS")
}

func (j *judge) set(sh *shell, name string, values ...string) {
	sh.put(name, variable{values: values, exported: j.lookup(sh, name).exported})
}

func (sh *shell) put(name string, v variable) { sh.vars[name] = v }

func (j *judge) assign(sh *shell, a *syntax.Assign, export bool) {
	if a.Name == nil { // an option, or an operand such as $(cat .env)
		if a.Value != nil && !strings.HasPrefix(j.expandValue(sh, a.Value), "-") {
			sh.hasUnknownVars = true
		}
		return
	}
	v := j.lookup(sh, a.Name.Value)
	switch {
	case a.Naked:
	case a.Array != nil:
		v.values = slices.Clip(v.values)
		if !a.Append {
			v.values = nil
		}
		j.spend(len(v.values) * costNode)
		for _, elem := range a.Array.Elems {
			v.values = append(v.values, j.fields(sh, elem.Value)...)
		}
	case a.Index != nil || a.Append:
		j.expandValue(sh, a.Value)
		v.values = []string{unknown}
	default:
		v.values = []string{j.expandValue(sh, a.Value)}
	}
	v.exported = v.exported || export
	sh.put(a.Name.Value, v)
}

// declare interprets export, local, declare and the like.
func (j *judge) declare(sh *shell, c *syntax.DeclClause) {
	export := c.Variant.Value == "export"
	local := sh.shadowed != nil && oneOf(c.Variant.Value, "local declare typeset")
	for _, a := range c.Args {
		if a.Name == nil && a.Value != nil {
			export, local = export || a.Value.Lit() == "-x", local && a.Value.Lit() != "-g"
		} else if a.Name != nil && local {
			if _, seen := sh.shadowed[a.Name.Value]; !seen {
				sh.shadowed[a.Name.Value] = j.lookup(sh, a.Name.Value)
			}
		}
		j.assign(sh, a, export)
	}
}

// fork returns the state of a subshell.
func (j *judge) fork(sh *shell) *shell {
	j.spend(costNode + 8*(len(sh.vars)+len(sh.funcs)))
	sub := *sh
	sub.vars, sub.funcs = maps.Clone(sh.vars), maps.Clone(sh.funcs)
	return &sub
}

// child returns the state of a new shell process, which gets only the exported variables.
func (j *judge) child(sh *shell) *shell {
	sub := j.fork(sh)
	maps.DeleteFunc(sub.vars, func(_ string, v variable) bool { return !v.exported })
	sub.params, sub.errexit, sub.funcs, sub.shadowed = nil, false, nil, nil
	return sub
}

// merge applies a branch that may or may not have run: whatever the branch changed becomes unknown.
func (j *judge) merge(sh, branch *shell) {
	if sh.cwd != branch.cwd {
		sh.cwd, sh.oldCwd = unknown, unknown
	}
	if j.spend(len(sh.params)) && !slices.Equal(sh.params, branch.params) {
		sh.params = []string{unknown}
	}
	for name, v := range branch.vars {
		if j.spend(8+len(v.values)) && !slices.Equal(v.values, j.lookup(sh, name).values) {
			sh.put(name, variable{values: []string{unknown}, exported: v.exported})
		}
	}
	sh.funcs = branch.funcs
	sh.hasUnknownVars = sh.hasUnknownVars || branch.hasUnknownVars
}

// forgetTested makes unknown each empty variable that node tests, as in [ -n "$dir" ]. The script has checked for
// that case, so a later rm -r "$dir"/ is no accident.
func (j *judge) forgetTested(sh *shell, node syntax.Node) {
	j.walk(node, func(n syntax.Node) bool {
		if p, ok := n.(*syntax.ParamExp); ok && p.Param != nil {
			if values := j.lookup(sh, p.Param.Value).values; len(values) == 0 || values[0] == "" {
				j.set(sh, p.Param.Value, unknown)
			}
		}
		return true
	})
}

// forgetGlobs makes unknown each variable that holds a glob. After a condition, a loop over * may act on only some files.
func (j *judge) forgetGlobs(sh *shell) {
	j.spend(4 * len(sh.vars))
	for name, v := range sh.vars {
		if len(v.values) == 1 && len(v.values[0]) < maxPath && isGlob(v.values[0]) {
			j.set(sh, name, unknown)
		}
	}
}

// chdir interprets cd and pushd.
func (j *judge) chdir(sh *shell, args []string) {
	opts := parseArgs(args, "")
	target := strings.Join(j.lookup(sh, "HOME").values, "")
	if len(opts.operands) > 0 {
		target = opts.operands[0]
	}
	if target == "-" {
		target = sh.oldCwd
	}
	from, to := sh.cwd, absolute(sh.cwd, target)
	if target == "" {
		return
	}
	if isUnknown(to) || isGlob(to) {
		sh.cwd, sh.oldCwd = unknown, from
		return
	}
	to = path.Clean(to)
	if opts.has("-P") {
		to = j.resolve(to, true)
	}
	if sh.cwdIfCdFails == "" && j.missing(to) && !j.missing(from) && !j.mayHaveMade(to) {
		if _, isVital := j.vitalHit(to, "."); !isVital {
			sh.cwdIfCdFails = from
		}
	}
	sh.cwd, sh.oldCwd, sh.failedCd = to, from, false
}

// mayHaveMade reports whether a missing folder may exist by now: an earlier program was given its name, or NAME.zip.
func (j *judge) mayHaveMade(folder string) bool {
	for j.missing(path.Dir(folder)) {
		folder = path.Dir(folder)
	}
	name := "/" + path.Base(folder)
	return slices.ContainsFunc(j.earlierArgs, func(arg string) bool {
		arg = "/" + strings.ReplaceAll(arg, "=", "/") + "/"
		return !j.spend(len(arg)) || isUnknown(arg) || isGlob(arg) || strings.Contains(arg, name+"/") || strings.Contains(arg, name+".")
	})
}

// setOptions interprets the set builtin and a shell's own options, and returns the letters that were turned on and the operands.
func (sh *shell) setOptions(args []string) (flags string, operands []string) {
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.HasPrefix(args[0], "+")) {
		arg := args[0]
		args = args[1:]
		if arg == "--" || arg == "-" {
			break
		}
		letters := arg[1:]
		if strings.HasPrefix(arg, "--") {
			letters = map[string]string{"--login": "l", "--command": "c", "--version": "n", "--help": "n"}[arg]
		}
		if len(args) > 0 && (strings.ContainsAny(letters, "oO") || oneOf(arg, "--rcfile --init-file")) {
			letters += map[string]string{"errexit": "e", "nounset": "u", "allexport": "a", "noexec": "n"}[args[0]]
			args = args[1:]
		}
		if strings.Contains(letters, "e") {
			sh.errexit = arg[0] == '-'
		}
		if arg[0] == '-' && len(flags) < maxFields {
			flags += letters
		}
	}
	// With -u an unset variable stops the shell, -a exports every assignment, and -l and -i read startup files.
	sh.hasUnknownVars = sh.hasUnknownVars || strings.ContainsAny(flags, "uali")
	return flags, args
}
