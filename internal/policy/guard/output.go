package guard

import (
	"path"
	"slices"
	"strings"
)

// knownOutput returns the output of the harmless commands from which paths and scripts are commonly built.
func (j *judge) knownOutput(sh *shell, name string, args []string, stdin string) (out string, ok bool) {
	switch name {
	case "echo":
		for len(args) > 0 && oneOf(args[0], "-n -e -E -ne -en") {
			args = args[1:]
		}
		return unescape(strings.Join(args, " ")) + "\n", true
	case "printf":
		return j.printf(sh, parseLeading(args, "-v")), true
	case "pwd":
		return sh.cwd + "\n", true
	case "cat":
		if !slices.ContainsFunc(args, func(arg string) bool { return !isStdin(arg) }) {
			return stdin, true
		}
	case "which":
		if len(args) == 1 {
			return j.prefix + "/bin/" + args[0] + "\n", true
		}
	case "dirname":
		if operands := parseArgs(args, "").operands; len(operands) == 1 && !isUnknown(operands[0]) {
			return path.Dir(path.Clean(operands[0])) + "\n", true
		}
	case "realpath", "readlink":
		if a := parseArgs(args, ""); len(a.operands) == 1 && a.operands[0] != "" && (name == "realpath" || a.has("-f -e -m")) {
			return j.resolve(absolute(sh.cwd, a.operands[0]), true) + "\n", true
		}
	case "ls":
		a := parseArgs(args, "")
		if a.has("-d") && len(a.operands) > 0 {
			return strings.Join(a.operands, "\n") + "\n", true
		}
		if !a.has("-d") && (len(a.operands) == 0 || len(a.operands) == 1 && j.isCwd(sh, a.operands[0])) {
			return globStar + "\n", true
		}
	default:
		return "", false
	}
	return unknown, true
}

func (j *judge) isCwd(sh *shell, folder string) bool {
	return j.resolve(absolute(sh.cwd, folder), true) == j.resolve(sh.cwd, true)
}

// printf returns the output of printf, which is known only if %s is the format's sole verb.
func (j *judge) printf(sh *shell, a arguments) string {
	if name, ok := a.value("-v"); ok {
		j.set(sh, name, unknown)
		return ""
	}
	if len(a.operands) == 0 {
		return ""
	}
	format, values := unescape(a.operands[0]), a.operands[1:]
	pieces := strings.Split(format, "%s")
	if strings.Count(format, "%") >= len(pieces) { // some other verb
		return unknown
	}
	var out strings.Builder
	for {
		for i, piece := range pieces {
			if i > 0 && len(values) > 0 {
				j.appendText(&out, values[0])
				values = values[1:]
			}
			j.appendText(&out, piece)
		}
		if len(values) == 0 || len(pieces) == 1 {
			return out.String()
		}
	}
}
