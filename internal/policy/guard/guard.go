// Package guard recognises the commands and paths that wreck a device by accident: wiping /, home, the Termux
// prefix, shared storage or its photos, overwriting a disk, fork bombs, shutdown and reboot. It interprets a command as a
// shell would, but runs nothing. Whatever cannot be known beforehand is allowed, so it is no sandbox.
//
// It is a small interpreter. parse.go reads the text, stmt.go and call.go step through it with the state in shell.go,
// and word.go expands words, leaving a mark wherever a value cannot be known. wrapper.go looks through programs that
// run others, such as sudo and xargs. The rules themselves are in wipe.go, find.go and system.go.
package guard

import (
	"cmp"
	"path"
	"strings"
)

// Rule names a kind of accident.
type Rule string

// The rules.
const (
	WipeRoot    Rule = "wipe-root"
	WipeHome    Rule = "wipe-home"
	WipePrefix  Rule = "wipe-prefix"
	WipeStorage Rule = "wipe-storage"
	WipePhotos  Rule = "wipe-photos"
	WriteDisk   Rule = "write-disk"
	ForkBomb    Rule = "fork-bomb"
	Power       Rule = "power"
)

// Refusal is the only error that a Guard returns.
type Refusal struct {
	Rule   Rule
	Reason string // one line, with no full stop
}

func (r *Refusal) Error() string { return "rule " + string(r.Rule) + ": " + r.Reason }

// Options describe the shell that commands will get.
type Options struct {
	Home   string   // default: HOME in Env, else Termux's
	Prefix string   // default: Termux's
	Env    []string // KEY=value; any other variable counts as unset
}

// Guard judges commands and paths. It is safe for concurrent use.
type Guard struct {
	home, prefix string
	env          map[string]string
}

const (
	termuxHome   = "/data/data/com.termux/files/home"
	termuxPrefix = "/data/data/com.termux/files/usr"
)

// New returns a Guard. It touches no file.
func New(o Options) *Guard {
	env := make(map[string]string, len(o.Env)+2)
	for _, entry := range o.Env {
		if name, value, ok := strings.Cut(entry, "="); ok {
			env[name] = value
		}
	}
	g := &Guard{
		home:   path.Clean(cmp.Or(o.Home, env["HOME"], termuxHome)),
		prefix: path.Clean(cmp.Or(o.Prefix, termuxPrefix)),
		env:    env,
	}
	// A command that names these two means these folders, even where the environment lacks them.
	env["HOME"] = cmp.Or(env["HOME"], g.home)
	env["PREFIX"] = cmp.Or(env["PREFIX"], g.prefix)
	return g
}

// Command judges a shell command that would start in the absolute folder cwd and read stdin, with the
// NAME=value pairs of env added to its environment. It returns nil or a *Refusal.
func (g *Guard) Command(command, stdin, cwd string, env ...string) error {
	j := g.newJudge()
	if !path.IsAbs(cwd) {
		cwd = unknown
	}
	sh := &shell{cwd: cwd, oldCwd: unknown, vars: map[string]variable{}}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		sh.put(name, variable{values: []string{value}, exported: true})
	}
	j.script(sh, command, stdin)
	return j.refusal
}

// Path judges deleting or moving absolute paths. A final symlink is the link itself, even with a trailing
// slash; links among its parents are followed. The photo folders pass, since a file tool moves them to the trash.
// It returns nil or a *Refusal.
func (g *Guard) Path(paths ...string) error {
	j := g.newJudge() // one for all, as finding the vital folders costs far more than judging a path
	for _, abs := range paths {
		j.workLeft = maxWork
		hit, ok := j.vitalHit(unknown, cmp.Or(strings.TrimRight(abs, "/"), abs))
		if !ok || hit.rule == WipePhotos {
			continue
		}
		subject := "it"
		if len(paths) > 1 {
			subject = quoteWord(abs)
		}
		return &Refusal{Rule: hit.rule, Reason: subject + " is " + hit.String()}
	}
	return nil
}

// What lies beyond these limits is allowed without being judged, as is the text after a syntax error.
const (
	maxScript    = 512 << 10 // bytes of one script, and of one expanded word
	maxDepth     = 100       // commands within commands
	maxFields    = 256       // items of any one list, such as the results of a brace list or the rounds of a loop
	maxPath      = 4096
	maxTreeBytes = 16 << 20 // of all syntax trees together, as parsableLength estimates them

	// Work is counted, so that loops and functions cannot make a judgement take long. A byte of text costs 1.
	maxWork    = 24 << 20
	costNode   = 32
	costParsed = 12 // for each byte
	costLookup = 200
)

// judge is the state of one judgement.
type judge struct {
	*Guard
	refusal       error // the first *Refusal
	workLeft      int
	treeBytesLeft int // what is left of maxTreeBytes
	depth         int
	calling       []string          // the shell functions that are running, outermost first
	vital         []vitalFolder     // found on first use, since storage may be linked at any time
	links         map[string]string // caches readlink for the first paths, which later ones mostly start with
	// earlierArgs holds the arguments of the programs so far. A folder that one of them names may exist by now.
	earlierArgs []string
}

func (g *Guard) newJudge() *judge {
	return &judge{Guard: g, workLeft: maxWork, treeBytesLeft: maxTreeBytes, links: map[string]string{}}
}

// refuse records a refusal, unless there is one already. It ends the judgement, since spend then reports false.
func (j *judge) refuse(rule Rule, reason string) {
	if j.refusal == nil {
		j.refusal = &Refusal{Rule: rule, Reason: reason}
	}
}

// spend counts work, and reports whether the judgement goes on.
func (j *judge) spend(cost int) bool {
	j.workLeft = max(j.workLeft-cost, 0)
	return j.workLeft > 0 && j.refusal == nil
}

// enter goes one level deeper, if the limits allow. The caller then defers leave.
func (j *judge) enter() bool {
	if j.depth >= maxDepth || !j.spend(costNode) {
		return false
	}
	j.depth++
	return true
}

func (j *judge) leave() { j.depth-- }
