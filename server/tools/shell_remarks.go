package tools

import (
	"context"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/termux"
	"termux-mcp/session"
)

// These remarks are for commands that look as if they had worked, or hang, for a reason that their output does not show.

// maxExamined is the longest command that is parsed for remarks.
const maxExamined = 256 << 10

var (
	wantsTerminal = regexp.MustCompile(`(?i)not (to |from )?a (terminal|tty)`)
	echoEscape    = regexp.MustCompile(`\\[\\abcefnrtvE0xuU]`)
	echoOption    = regexp.MustCompile(`^-n?[eE][neE]*$`)
	fullOption    = regexp.MustCompile(`^(-[a-zA-Z]*f[a-zA-Z]*|--full)$`)
)

func (b *Box) notePitfalls(ctx context.Context, e *extras, line string, reply session.Reply, repeated bool) {
	if reply.ID == "" {
		return
	}
	if repeated {
		e.note("This request repeats one whose reply was lost, so it did not run again: this is the earlier run's result, started %s.",
			b.formatTime(reply.Started))
	}
	if stderr := reply.Output[session.Stderr]; reply.Running && !reply.Terminal && wantsTerminal.MatchString(stderr.Head+stderr.Tail) {
		e.note("It seems to wait for a terminal. If so, end it with kill_session and run it with pty=true.")
	}
	echoesEscape, findsItself := examine(line)
	if echoesEscape && b.EchoExpands {
		e.note("echo expanded the backslashes in its text. If they were meant literally, use printf '%%s\\n' TEXT.")
	}
	if findsItself {
		e.note("pgrep -f and pkill -f also match this command's own shell. Put a letter of the pattern in brackets, as in '[n]ode'.")
	}
	if b.Host.Android {
		if n := proc.CountOwn(); termux.NearProcessLimit(n) && b.limitsProcesses(ctx) {
			e.note("Termux runs %d processes, and above %d Android kills some, oldest first. End what is not needed; list_sessions shows it.",
				n, termux.ProcessLimit)
		}
	}
}

func (b *Box) limitsProcesses(ctx context.Context) bool {
	b.processLimit.once.Do(func() { b.processLimit.applies = termux.LimitsProcesses(context.WithoutCancel(ctx), b.Spawner) })
	return b.processLimit.applies
}

// examine reports whether a line has an echo of literal text with an escape in it, and a pgrep -f that finds the line itself.
func examine(line string) (echoesEscape, findsItself bool) {
	suspect := strings.Contains(line, "echo") && strings.Contains(line, `\`) || strings.Contains(line, "pgrep") || strings.Contains(line, "pkill")
	if !suspect || len(line) > maxExamined {
		return false, false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return false, false
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) < 2 {
			return true
		}
		switch args := literals(call.Args); args[0] {
		case "echo":
			echoesEscape = echoesEscape || !echoOption.MatchString(args[1]) && echoEscape.MatchString(strings.Join(args[1:], " "))
		case "pgrep", "pkill":
			// The shell execs a command that is the whole line, so no shell is left to match.
			alone := len(file.Stmts) == 1 && file.Stmts[0].Cmd == call && len(file.Stmts[0].Redirs) == 0
			findsItself = findsItself || !alone && searchesFor(args[1:], line)
		}
		return true
	})
	return echoesEscape, findsItself
}

// searchesFor reports whether pgrep with these arguments would match a process that has the line among its own.
func searchesFor(args []string, line string) bool {
	full, pattern := false, ""
	for _, arg := range args {
		if full = full || fullOption.MatchString(arg); !strings.HasPrefix(arg, "-") {
			pattern = arg
		}
	}
	found, _ := regexp.MatchString(pattern[:min(len(pattern), 256)], " "+line) // a bad pattern finds nothing
	return full && pattern != "" && found
}

// literals gives each word's fixed text as the command gets it, without what is expanded.
func literals(words []*syntax.Word) (texts []string) {
	inQuotes := strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`")
	for _, word := range words {
		text := ""
		for _, part := range word.Parts {
			switch part := part.(type) {
			case *syntax.Lit:
				text += strings.NewReplacer(`\\`, `\`, `\`, "").Replace(part.Value)
			case *syntax.SglQuoted:
				if !part.Dollar {
					text += part.Value
				}
			case *syntax.DblQuoted:
				for _, inner := range part.Parts {
					if lit, ok := inner.(*syntax.Lit); ok {
						text += inQuotes.Replace(lit.Value)
					}
				}
			}
		}
		texts = append(texts, text)
	}
	return texts
}
