package guard

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// wrapperOptions describes a program that runs the command in its arguments.
type wrapperOptions struct {
	withValue   string // options that take a value
	runsNothing string // options with which it runs nothing, or runs it in another root
	chdir       string // options that name the command's folder
	skip        int    // operands before the command
}

var wrappers = map[string]wrapperOptions{
	"nohup": {}, "setsid": {}, "builtin": {}, "busybox": {}, "toybox": {}, "fakeroot": {}, "unbuffer": {}, "chronic": {}, "termux-chroot": {},

	"sudo": sudo, "doas": sudo, "pkexec": sudo, "nice": nice, "ionice": nice, "strace": strace, "ltrace": strace,

	"env":     {withValue: "-u -C -S -a --unset --chdir --split-string --argv0", chdir: "-C --chdir"},
	"command": {runsNothing: "-v -V"},
	"exec":    {withValue: "-a"},
	"stdbuf":  {withValue: "-i -o -e --input --output --error"},
	"time":    {withValue: "-f -o --format --output"},
	"timeout": {withValue: "-s -k --signal --kill-after", skip: 1},
	"taskset": {runsNothing: "-p --pid", skip: 1},
	"chrt":    {runsNothing: "-p --pid", skip: 1},
	"flock":   {withValue: "-w -E --timeout --wait --conflict-exit-code", skip: 1},
	"proot":   {withValue: "-b -m -w -q -k -i --bind --cwd", runsNothing: "-r -R -S --rootfs", chdir: "-w --cwd"},
}

var (
	sudo = wrapperOptions{
		withValue:   "-u -g -C -D -h -p -r -t -T -U --user --group --chdir --host --prompt --role --type",
		runsNothing: "-l -e -v -V --list --edit", chdir: "-D --chdir",
	}
	nice   = wrapperOptions{withValue: "-n -c --adjustment --class --classdata"}
	strace = wrapperOptions{withValue: "-e -o -p -s -u -E -P -a -b -I"}
)

// wrapper judges the command that a program such as sudo or sh would run. ok is false for any other program.
func (j *judge) wrapper(sh *shell, name string, args []string, stdin string) (out string, ok bool) {
	switch name {
	case "sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "fish", "rish":
		return j.interpreter(sh, args, stdin), true
	case "su", "tsu", "runuser":
		return j.su(sh, args, stdin), true
	case "xargs":
		j.xargs(sh, args, stdin)
		return unknown, true
	case "watch":
		j.script(j.child(sh), strings.Join(parseLeading(args, "-n --interval").operands, " "), unknown)
		return unknown, true
	case "script":
		source, _ := parseArgs(args, "-c --command").value("-c --command")
		j.script(j.child(sh), source, stdin)
		return unknown, true
	}
	w, ok := wrappers[name]
	if !ok {
		return "", false
	}
	a := parseLeading(args, w.withValue)
	if name == "command" && a.has("-v") {
		return j.knownOutput(sh, "which", a.operands, "")
	}
	if a.has(w.runsNothing) || a.onlyHelp() || len(a.operands) < w.skip {
		return unknown, true
	}
	argv := a.operands[w.skip:]
	if name == "command" || name == "builtin" {
		return j.run(sh, argv, stdin), true
	}
	sh = j.fork(sh)
	if folder, ok := a.value(w.chdir); ok {
		j.chdir(sh, []string{"--", folder})
	}
	if words, ok := a.value("-S --split-string"); ok && name == "env" {
		return j.script(sh, words+" "+strings.Join(argv, " "), stdin), true
	}
	for ; len(argv) > 0; argv = argv[1:] {
		key, value, found := strings.Cut(argv[0], "=")
		if found && syntax.ValidName(key) {
			sh.put(key, variable{values: []string{value}, exported: true})
		} else if argv[0] != "-" {
			break
		}
	}
	if name == "flock" && len(argv) > 1 && oneOf(argv[0], "-c --command") {
		return j.script(j.child(sh), argv[1], stdin), true
	}
	if len(argv) == 0 && (name == "termux-chroot" || a.has("-s -i") && oneOf(name, "sudo doas")) {
		return j.interpreter(sh, nil, stdin), true
	}
	return j.run(sh, argv, stdin), true
}

// interpreter judges what a new shell gets by -c or on stdin. A script file is not read.
func (j *judge) interpreter(sh *shell, args []string, stdin string) string {
	sh = j.child(sh)
	flags, operands := sh.setOptions(args)
	switch {
	case strings.Contains(flags, "n"):
		return unknown
	case strings.Contains(flags, "c"):
		if len(operands) == 0 {
			return unknown
		}
		sh.params = operands[min(2, len(operands)):]
		return j.script(sh, operands[0], stdin)
	case strings.Contains(flags, "s") || len(operands) == 0:
		sh.params = operands
	case isStdin(operands[0]):
		sh.params = operands[1:]
	default:
		j.earlierArgs = append(j.earlierArgs, unknown)
		return unknown
	}
	return j.script(sh, stdin, unknown)
}

// su judges the command that su would run. It covers Android's forms too: "su 0 COMMAND...", and a -c that takes all the words after it.
func (j *judge) su(sh *shell, args []string, stdin string) string {
	const withValue = "-c -s -g -G -u --command --shell --group --user"
	sh = j.child(sh)
	if i := slices.Index(args, "-c"); i >= 0 {
		args = append(slices.Clone(args[:i+1]), strings.Join(args[i+1:], " "))
	}
	var a arguments
	args, _ = a.readOptions(args, withValue)
	if len(args) > 0 && args[0] == "-" {
		args, _ = a.readOptions(args[1:], withValue)
		sh.cwd, sh.hasUnknownVars = unknown, true
	}
	if !a.has("-c --command -u --user") && len(args) > 0 {
		args, _ = a.readOptions(args[1:], withValue)
	}
	if source, ok := a.value("-c --command"); ok {
		return j.script(sh, source, stdin)
	}
	if len(args) > 0 {
		return j.run(sh, args, stdin)
	}
	return j.script(sh, stdin, unknown)
}

func (j *judge) xargs(sh *shell, args []string, stdin string) {
	a := parseLeading(args, "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars")
	if a.has("-a --arg-file") || !j.spend(8*len(stdin)) {
		stdin = unknown
	}
	placeholder, replace := a.value("-I -i --replace")
	separators := "\n\x00 \t"
	if replace || a.has("-0 --null -d --delimiter") {
		separators = "\n\x00"
	}
	items := strings.FieldsFunc(stdin, func(r rune) bool { return strings.ContainsRune(separators, r) })
	if !replace {
		if len(a.operands) > 0 {
			j.run(j.fork(sh), slices.Concat(a.operands, items), "")
		}
		return
	}
	if len(items) == 0 {
		items = []string{unknown}
	}
	for _, item := range items[:min(len(items), maxFields)] {
		j.run(j.fork(sh), j.substitute(a.operands, cmp.Or(placeholder, "{}"), item), "")
	}
}

// substitute fills a file's name into the command of xargs -I or find -exec.
func (j *judge) substitute(template []string, placeholder, item string) []string {
	argv := make([]string, len(template))
	for i, word := range template {
		argv[i] = unknown
		if j.spend(len(word)) && len(item) < maxPath && strings.Count(word, placeholder) < maxFields {
			argv[i] = strings.ReplaceAll(word, placeholder, item)
			j.spend(costNode + len(argv[i]))
		}
	}
	return argv
}
