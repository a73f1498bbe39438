package guard

import (
	"slices"
	"strings"
)

// findGroup is the state of one pair of parentheses in a find expression, whose alternatives are joined by -o.
// An expression is filtered once a test such as -name makes it pick only some files.
type findGroup struct {
	outerFiltered bool // filtered before the parentheses
	filtered      bool // filtered in the current alternative
	hadUnfiltered bool // an earlier alternative was not filtered
	onlyFolders   bool // the current alternative takes only folders, which -delete removes only when empty
	negated       bool // the parentheses follow a "!"
}

// find judges each action by the tests before it: an unfiltered action applies to all that is in the start folders.
func (j *judge) find(sh *shell, args []string) string {
	contents := "/" + globStar
	for len(args) > 0 && oneOf(args[0], "-H -L -P -O1 -O2 -O3 --") {
		if args[0] == "-L" { // also what the links inside lead to
			contents = "/" + globStar + "/" + globStar
		}
		args = args[1:]
	}
	var files []string
	for ; len(args) > 0 && !strings.HasPrefix(args[0], "-") && !oneOf(args[0], "( !"); args = args[1:] {
		if args[0] != "" {
			files = append(files, args[0]+contents)
		} else {
			files = append(files, unknown)
		}
	}
	if len(files) == 0 {
		files = []string{"." + contents}
	}
	files = files[:min(len(files), maxFields)]

	var outer []findGroup
	var group findGroup
	negated, printsAll, hasAction := false, false, false
	for len(args) > 0 {
		word, operand := args[0], ""
		args = args[1:]
		if len(args) > 0 && takesOperand(word) {
			operand, args = asTyped(args[0]), args[1:]
		}
		switch word {
		case "!", "-not":
			negated = !negated
			continue
		case "(":
			outer, group = append(outer, group), findGroup{outerFiltered: group.filtered, filtered: group.filtered, negated: negated}
		case ")":
			if last := len(outer) - 1; last >= 0 {
				filtered := group.outerFiltered || group.filtered && !group.hadUnfiltered && !group.negated
				group, outer = outer[last], outer[:last]
				group.filtered = filtered
			}
		case "-o", "-or", ",":
			group.hadUnfiltered, group.filtered, group.onlyFolders = group.hadUnfiltered || !group.filtered, group.outerFiltered, false
		case "-delete":
			hasAction = true
			if !group.filtered && !group.onlyFolders {
				j.remove(sh, "find would delete", files, true)
			}
		case "-print", "-print0":
			hasAction, printsAll = true, printsAll || !group.filtered
		case "-exec", "-execdir", "-ok", "-okdir":
			end := slices.IndexFunc(args, func(s string) bool { return s == ";" || s == "+" })
			if end < 0 {
				end = len(args)
			}
			j.findExec(sh, args[:end], files, group.filtered, strings.HasSuffix(word, "dir"))
			// The command's status is a test too, unless it only prints.
			group.filtered = group.filtered || end > 0 && !oneOf(args[0], "echo printf ls")
			args, hasAction = args[min(end+1, len(args)):], true
		default:
			group.onlyFolders = group.onlyFolders || word == "-type" && operand == "d" && !negated
			group.filtered = group.filtered || filters(word, operand, negated)
		}
		negated = false
	}
	if printsAll || !hasAction && (!group.filtered || group.hadUnfiltered) {
		return strings.Join(files, "\n") + "\n"
	}
	return unknown
}

// findExec judges the command of -exec, or with inFileDir that of -execdir.
func (j *judge) findExec(sh *shell, template, files []string, filtered, inFileDir bool) {
	if filtered {
		files = []string{unknown}
	}
	for _, file := range files {
		if !j.spend(len(template)) {
			return
		}
		sub := j.fork(sh)
		if inFileDir {
			sub.cwd, file = unknown, absolute(sh.cwd, file)
		}
		j.run(sub, j.substitute(template, "{}", file), "")
	}
}

const nameTests = "-name -iname -path -ipath -wholename -iwholename -regex -iregex"

func takesOperand(word string) bool {
	return oneOf(word, nameTests) || oneOf(word, "-type -maxdepth -mindepth -regextype -printf")
}

// filters reports whether a test picks some files, as opposed to all, or all but a few.
func filters(test, operand string, negated bool) bool {
	switch {
	case oneOf(test, nameTests):
		return !negated && !oneOf(operand, "* .* ./* /*")
	case test == "-type":
		if negated {
			return operand == "f"
		}
		return !strings.ContainsAny(operand, "fd")
	}
	return !oneOf(test, "-a -and -true -depth -d -xdev -mount -follow -noleaf -maxdepth -mindepth -regextype "+
		"-daystart -ls -printf -ignore_readdir_race")
}
