package guard

import (
	"slices"
	"strings"
)

// selection tracks, within one pair of parentheses, whether the tests of a find expression have narrowed it so far:
// whether it picks only some files, as -name does.
type selection struct {
	outerNarrow bool // narrowed before the parentheses
	narrow      bool // narrowed in the current alternative
	earlierWide bool // an earlier alternative was not narrowed
	folders     bool // the current alternative takes only folders, which -delete removes only when empty
	negated     bool // the parentheses follow a "!"
}

// find judges each action by the tests before it: an action that no test narrows gets all of the start folders.
func (j *judge) find(sh *shell, args []string) string {
	everything := "/" + globStar
	for len(args) > 0 && oneOf(args[0], "-H -L -P -O1 -O2 -O3 --") {
		if args[0] == "-L" { // also what the links inside lead to
			everything = "/" + globStar + "/" + globStar
		}
		args = args[1:]
	}
	var files []string
	for ; len(args) > 0 && !strings.HasPrefix(args[0], "-") && !oneOf(args[0], "( !"); args = args[1:] {
		if args[0] != "" {
			files = append(files, args[0]+everything)
		} else {
			files = append(files, unknown)
		}
	}
	if len(files) == 0 {
		files = []string{"." + everything}
	}
	files = files[:min(len(files), maxFields)]

	var outer []selection
	var now selection
	negated, printed, acted := false, false, false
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
			outer, now = append(outer, now), selection{outerNarrow: now.narrow, narrow: now.narrow, negated: negated}
		case ")":
			if last := len(outer) - 1; last >= 0 {
				narrow := now.outerNarrow || now.narrow && !now.earlierWide && !now.negated
				now, outer = outer[last], outer[:last]
				now.narrow = narrow
			}
		case "-o", "-or", ",":
			now.earlierWide, now.narrow, now.folders = now.earlierWide || !now.narrow, now.outerNarrow, false
		case "-delete":
			acted = true
			if !now.narrow && !now.folders {
				j.remove(sh, "find would delete", files, true)
			}
		case "-print", "-print0":
			acted, printed = true, printed || !now.narrow
		case "-exec", "-execdir", "-ok", "-okdir":
			end := slices.IndexFunc(args, func(s string) bool { return s == ";" || s == "+" })
			if end < 0 {
				end = len(args)
			}
			j.findExec(sh, args[:end], files, now.narrow, strings.HasSuffix(word, "dir"))
			// The command's status is a test too, unless it only prints.
			now.narrow = now.narrow || end > 0 && !oneOf(args[0], "echo printf ls")
			args, acted = args[min(end+1, len(args)):], true
		default:
			now.folders = now.folders || word == "-type" && operand == "d" && !negated
			now.narrow = now.narrow || narrows(word, operand, negated)
		}
		negated = false
	}
	if printed || !acted && (!now.narrow || now.earlierWide) {
		return strings.Join(files, "\n") + "\n"
	}
	return unknown
}

func (j *judge) findExec(sh *shell, template, files []string, narrowed, elsewhere bool) {
	if narrowed {
		files = []string{unknown}
	}
	for _, file := range files {
		if !j.spend(len(template)) {
			return
		}
		sub := j.fork(sh)
		if elsewhere {
			sub.cwd, file = unknown, absolute(sh.cwd, file)
		}
		j.run(sub, j.substitute(template, "{}", file), "")
	}
}

const nameTests = "-name -iname -path -ipath -wholename -iwholename -regex -iregex"

func takesOperand(word string) bool {
	return oneOf(word, nameTests) || oneOf(word, "-type -maxdepth -mindepth -regextype -printf")
}

// narrows reports whether a test picks some files, as opposed to all, or all but a few.
func narrows(test, operand string, negated bool) bool {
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
