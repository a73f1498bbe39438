package guard

import (
	"path"
	"slices"
	"strings"
)

// deletion judges the programs that delete or move files.
func (j *judge) deletion(sh *shell, name string, args []string) {
	switch name {
	case "rm", "shred":
		if a := parseArgs(args, ""); !a.onlyHelp() {
			recursive := slices.ContainsFunc(a.options, func(o option) bool {
				return oneOf(o.name, "-r -R") || strings.HasPrefix(o.name, "--r") // --recursive may be shortened
			})
			j.remove(sh, name+" would delete", a.operands, recursive)
		}
	case "mv":
		j.move(sh, parseArgs(args, "-t -S --target-directory --suffix"))
	case "rsync":
		j.rsync(sh, parseArgs(args, "-e -f --rsh --filter --exclude --include --exclude-from --include-from"))
	case "termux-reset":
		j.refuse(WipePrefix, "termux-reset would delete the Termux prefix")
	}
}

// remove refuses to delete a vital folder. Without recursion a folder is safe, but all the files in it are not.
func (j *judge) remove(sh *shell, action string, targets []string, recursive bool) {
	for _, target := range targets {
		hit, ok := j.vitalHit(sh.cwd, target)
		if !ok || !recursive && !hit.contents {
			continue
		}
		reason := action + " " + hit.String()
		if sh.failedCd && !path.IsAbs(target) {
			reason += ", if the cd before it fails; join the two with &&"
		} else if hit.rule == WipePhotos {
			reason += "; use delete_path, which keeps them in the trash"
		}
		j.refuse(hit.rule, reason)
	}
}

func (j *judge) move(sh *shell, a arguments) {
	sources := a.operands
	destination, ok := a.value("-t --target-directory")
	if last := len(sources) - 1; !ok && last >= 0 {
		sources, destination = sources[:last], sources[last]
	}
	for _, source := range sources {
		hit, ok := j.vitalHit(sh.cwd, source)
		if !ok || hit.rule == WipePhotos { // moving photos is how people back them up
			continue
		}
		if hit.contents && (hit.rule == WipeHome || hit.rule == WipeStorage) {
			// Renaming everything, or tidying it into a subfolder, loses nothing.
			to := j.resolve(absolute(sh.cwd, destination), true)
			if isUnknown(to) || strings.HasPrefix(to, path.Dir(hit.path)+"/") {
				continue
			}
		}
		j.refuse(hit.rule, "mv would move away "+hit.String())
	}
}

// rsync refuses to mirror a folder's contents over a vital folder, which deletes everything else there.
func (j *judge) rsync(sh *shell, a arguments) {
	deletes := slices.ContainsFunc(a.options, func(o option) bool { return strings.HasPrefix(o.name, "--del") })
	last := len(a.operands) - 1
	if !deletes || a.has("-n --dry-run") || last < 1 || a.operands[last] == "" {
		return
	}
	if source := a.operands[last-1]; strings.HasSuffix(source, "/") || path.Base(source) == "." {
		j.remove(sh, "rsync --delete would replace", []string{a.operands[last] + "/"}, true)
	}
}
