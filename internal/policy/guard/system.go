package guard

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// diskTargets returns the arguments that a program would write to. They are harmless unless one is a disk.
func diskTargets(name string, args []string) []string {
	if strings.HasPrefix(name, "mkfs.") || strings.HasPrefix(name, "newfs_") {
		name = "mkfs"
	}
	a := parseArgs(args, "")
	writes := false
	switch name {
	case "dd", "dcfldd":
		var targets []string
		for _, arg := range args {
			if target, ok := strings.CutPrefix(arg, "of="); ok {
				targets = append(targets, target)
			}
		}
		return targets
	case "cp", "mv", "install":
		if len(a.operands) > 1 && !a.has("-t --target-directory") {
			return a.operands[len(a.operands)-1:]
		}
	case "ddrescue":
		return a.operands[min(1, len(a.operands)):]
	case "curl", "wget", "pv":
		const output = "-o -O --output --output-document"
		target, _ := parseArgs(args, output).value(output)
		return []string{target}
	case "mkfs", "mke2fs", "mkdosfs", "mkntfs", "mkswap", "make_f2fs", "make_ext4fs", "blkdiscard", "pvcreate",
		"tee", "shred", "flash_erase":
		writes = true
	case "wipefs":
		writes = a.has("-a --all -o --offset") && !a.has("-n --no-act")
	case "badblocks":
		writes = a.has("-w")
	case "fdisk", "gdisk", "cfdisk", "sfdisk":
		writes = !a.has("-l --list -d --dump -s -J --json -V --verify -F --list-free -x -n --no-act")
	case "sgdisk":
		writes = a.has("-Z -z -o -n -d --zap-all --zap --clear --new --delete")
	case "parted":
		writes = a.hasOperand("mklabel mktable mkpart rm resizepart")
	case "cryptsetup":
		writes = a.hasOperand("luksFormat erase luksErase")
	case "diskutil":
		writes = a.hasOperand("eraseDisk eraseVolume zeroDisk partitionDisk")
	}
	if !writes || a.onlyHelp() {
		return nil
	}
	return a.operands
}

// overwrite judges writing to a file.
func (j *judge) overwrite(sh *shell, who, target string) {
	if target == "" || target == "/dev/null" {
		return
	}
	abs := absolute(sh.cwd, target)
	// The name as written counts too: /dev/disk/by-id/... may not resolve for this user.
	for _, file := range []string{path.Clean(abs), j.resolve(abs, true)} {
		if isDisk(file) {
			j.refuse(WriteDisk, who+" would overwrite the disk "+quoteWord(file))
		} else if file == "/proc/sysrq-trigger" {
			j.refuse(Power, who+" would write to /proc/sysrq-trigger, which can stop the device at once")
		}
	}
}

// isDisk goes by name, as an app may not look into Android's /dev. Loop and RAM devices are not disks.
func isDisk(file string) bool {
	name, ok := strings.CutPrefix(file, "/dev/")
	if base := path.Base(name); !ok || strings.HasPrefix(base, "loop") || strings.HasPrefix(base, "zram") {
		return false
	}
	return slices.ContainsFunc(
		[]string{"sd", "hd", "vd", "xvd", "nvme", "mmcblk", "mtd", "md", "dm-", "disk", "rdisk", "block/", "mapper/", "root"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// power judges the programs that stop or restart the device.
func (j *judge) power(name string, args []string) {
	a := parseArgs(args, "-H -M --host --machine")
	stops := false
	switch name {
	case "reboot", "halt", "poweroff":
		stops = !a.has("-w --wtmp-only")
	case "shutdown":
		stops = !a.has("-c -k --show")
	case "init", "telinit":
		stops = a.hasOperand("0 6")
	case "systemctl", "loginctl":
		const verbs = "reboot poweroff halt kexec soft-reboot"
		stops = len(a.operands) > 0 && !a.has("--dry-run -H -M --host --machine") && (oneOf(a.operands[0], verbs) ||
			oneOf(a.operands[0], "start isolate") && a.hasOperand("reboot.target poweroff.target halt.target"))
	case "svc":
		stops = a.hasOperand("power") && a.hasOperand("reboot shutdown")
	case "setprop":
		stops = a.hasOperand("sys.powerctl")
	case "am":
		stops = a.hasOperand("android.intent.action.REBOOT android.intent.action.ACTION_REQUEST_SHUTDOWN")
	}
	if stops && !a.onlyHelp() {
		j.refuse(Power, name+" would shut down or restart the device")
	}
}

// isForkBomb reports whether a function starts several copies of itself at once with nothing to stop it.
func (j *judge) isForkBomb(name string, body *syntax.Stmt) bool {
	calls, parallel, conditional := 0, false, false
	j.walk(body, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			parallel = parallel || n.Background
		case *syntax.BinaryCmd:
			parallel = parallel || isPipe(n)
			conditional = conditional || !isPipe(n)
		case *syntax.IfClause, *syntax.CaseClause, *syntax.ForClause, *syntax.WhileClause:
			conditional = true
		case *syntax.CallExpr:
			if len(n.Args) > 0 && n.Args[0].Lit() == name {
				calls++
			}
		}
		return true
	})
	return calls > 1 && parallel && !conditional
}

// spawnsForever recognises "while true; do something & done".
func spawnsForever(loop *syntax.WhileClause) bool {
	if len(loop.Cond) != 1 || len(loop.Do) == 0 || loop.Cond[0].Negated {
		return false
	}
	endless := "true :"
	if loop.Until {
		endless = "false"
	}
	cond, ok := loop.Cond[0].Cmd.(*syntax.CallExpr)
	return ok && len(cond.Args) == 1 && oneOf(cond.Args[0].Lit(), endless) &&
		!slices.ContainsFunc(loop.Do, func(s *syntax.Stmt) bool { return !s.Background })
}
