package guard

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The functions that interpret statements take the text on stdin and return the text on stdout, so that a pipe
// into a shell or xargs, or a substitution, can be judged. Either may hold unknown parts.

func (j *judge) list(sh *shell, stmts []*syntax.Stmt, stdin string) string {
	var out strings.Builder
	for _, stmt := range stmts {
		// "cd nope && rm x" is judged as if the cd had worked, but the next statement starts where the shell really is.
		outer := sh.cwdIfCdFails
		sh.cwdIfCdFails = ""
		j.appendText(&out, j.stmt(sh, stmt, stdin))
		if sh.cwdIfCdFails != "" && !sh.errexit {
			sh.cwd, sh.failedCd = sh.cwdIfCdFails, true
		}
		sh.cwdIfCdFails = outer
	}
	return out.String()
}

func (j *judge) stmt(sh *shell, stmt *syntax.Stmt, stdin string) string {
	if stmt == nil || !j.enter() {
		return unknown
	}
	defer j.leave()
	if stmt.Background {
		sh = j.fork(sh)
	}
	redirected := false
	for _, r := range stmt.Redirs {
		target := j.expandValue(sh, r.Word)
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			stdin = j.heredoc(sh, r)
		case syntax.WordHdoc:
			stdin = target + "\n"
		case syntax.RdrIn, syntax.DplIn:
			stdin = unknown
		default:
			j.overwrite(sh, "a redirection", target)
			redirected = redirected || r.N == nil || r.N.Value == "1"
		}
	}
	out := j.command(sh, stmt.Cmd, stdin)
	if redirected {
		return ""
	}
	return out
}

func (j *judge) command(sh *shell, cmd syntax.Command, stdin string) string {
	switch c := cmd.(type) {
	case nil:
		return ""
	case *syntax.CallExpr:
		return j.call(sh, c, stdin)
	case *syntax.BinaryCmd:
		return j.chain(sh, c, stdin)
	case *syntax.Block:
		return j.list(sh, c.Stmts, stdin)
	case *syntax.Subshell:
		return j.list(j.fork(sh), c.Stmts, stdin)
	case *syntax.TimeClause:
		return j.stmt(sh, c.Stmt, stdin)
	case *syntax.CoprocClause:
		j.stmt(j.fork(sh), c.Stmt, unknown)
	case *syntax.IfClause:
		j.ifClause(sh, c, stdin)
	case *syntax.CaseClause:
		j.expandValue(sh, c.Word)
		j.forgetTested(sh, c.Word)
		j.forgetGlobs(sh)
		for _, item := range c.Items {
			j.branch(sh, item.Stmts, stdin)
		}
	case *syntax.WhileClause:
		if spawnsForever(c) {
			j.refuse(ForkBomb, "the loop starts background processes without end or pause")
		}
		j.condition(sh, c.Cond, stdin)
		j.branch(sh, c.Do, stdin)
	case *syntax.ForClause:
		j.forClause(sh, c, stdin)
	case *syntax.FuncDecl:
		if sh.funcs == nil {
			sh.funcs = map[string]*syntax.Stmt{}
		}
		if c.Name != nil {
			sh.funcs[c.Name.Value] = c.Body
		}
		return ""
	case *syntax.DeclClause:
		j.declare(sh, c)
		return ""
	case *syntax.TestClause:
		j.substitutions(sh, c)
		j.forgetTested(sh, c)
		return ""
	default:
		j.arithmetic(sh, c)
	}
	return unknown
}

// chain interprets a pipeline, or a list joined by && and ||. It loops, as their syntax trees are as deep as they are long.
func (j *judge) chain(sh *shell, last *syntax.BinaryCmd, stdin string) string {
	steps := []*syntax.BinaryCmd{last}
	for first := last.X; len(first.Redirs) == 0; {
		inner, ok := first.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(inner) != isPipe(last) {
			break
		}
		steps, first = append(steps, inner), inner.X
	}
	slices.Reverse(steps)
	j.spend(len(steps))
	if isPipe(last) {
		stdin = j.stmt(j.fork(sh), steps[0].X, stdin)
		for _, step := range steps {
			stdin = j.stmt(j.fork(sh), step.Y, stdin)
		}
		return stdin
	}
	var out strings.Builder
	j.appendText(&out, j.stmt(sh, steps[0].X, stdin))
	for _, step := range steps {
		j.forgetGlobs(sh)
		if step.Op == syntax.AndStmt {
			j.appendText(&out, j.stmt(sh, step.Y, stdin))
			continue
		}
		sh.cwdIfCdFails = "" // the failure is handled
		if j.branch(sh, []*syntax.Stmt{step.Y}, stdin) != "" {
			j.appendText(&out, unknown)
		}
	}
	return out.String()
}

func isPipe(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }

// branch interprets statements that may not run.
func (j *judge) branch(sh *shell, stmts []*syntax.Stmt, stdin string) string {
	sub := j.fork(sh)
	out := j.list(sub, stmts, stdin)
	j.merge(sh, sub)
	return out
}

// condition interprets statements whose failure the script looks at.
func (j *judge) condition(sh *shell, stmts []*syntax.Stmt, stdin string) {
	for _, stmt := range stmts {
		j.stmt(sh, stmt, stdin)
	}
	sh.cwdIfCdFails = ""
	j.forgetGlobs(sh)
}

func (j *judge) ifClause(sh *shell, c *syntax.IfClause, stdin string) {
	for ; c != nil; c = c.Else {
		j.condition(sh, c.Cond, stdin)
		j.branch(sh, c.Then, stdin)
	}
}

func (j *judge) forClause(sh *shell, c *syntax.ForClause, stdin string) {
	loop, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		j.arithmetic(sh, c.Loop)
		j.branch(sh, c.Do, stdin)
		return
	}
	items := sh.params
	if loop.InPos.IsValid() {
		items = j.fields(sh, loop.Items...)
	}
	if c.Select {
		items = []string{unknown}
	}
	for _, item := range items[:min(len(items), maxFields)] {
		j.set(sh, loop.Name.Value, item)
		j.branch(sh, c.Do, stdin)
	}
}

// walk is syntax.Walk within the limits.
func (j *judge) walk(node syntax.Node, visit func(syntax.Node) bool) {
	syntax.Walk(node, func(n syntax.Node) bool {
		if n == nil {
			j.leave()
			return true
		}
		return visit(n) && j.enter()
	})
}

// substitutions judges the commands inside a node whose value does not matter.
func (j *judge) substitutions(sh *shell, node syntax.Node) {
	j.walk(node, func(n syntax.Node) bool {
		if c, ok := n.(*syntax.CmdSubst); ok {
			j.list(j.fork(sh), c.Stmts, unknown)
			return false
		}
		return true
	})
}

// arithmetic judges an expression, which may assign to any variable that it names.
func (j *judge) arithmetic(sh *shell, node syntax.Node) {
	j.substitutions(sh, node)
	j.walk(node, func(n syntax.Node) bool {
		if lit, ok := n.(*syntax.Lit); ok && syntax.ValidName(lit.Value) {
			j.set(sh, lit.Value, unknown)
		}
		_, isCommand := n.(*syntax.CmdSubst)
		return !isCommand
	})
}
