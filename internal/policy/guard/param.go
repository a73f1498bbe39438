package guard

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// param expands $name and ${name...}.
func (j *judge) param(sh *shell, p *syntax.ParamExp, q quoting) string {
	all := p.Param != nil && p.Param.Value == "@"
	if index, ok := p.Index.(*syntax.Word); ok {
		all = index.Lit() == "@" || index.Lit() == "*"
	}
	if p.Param == nil || p.Excl || p.Length || p.Slice != nil || p.Repl != nil || p.Index != nil && !all {
		j.substitutions(sh, p)
		return unknown
	}
	values := j.lookup(sh, p.Param.Value).values
	if !all && p.Param.Value != "*" {
		values = values[:min(len(values), 1)]
	}
	var joined strings.Builder
	for _, value := range values {
		j.appendText(&joined, value)
		j.appendText(&joined, fieldBreak)
	}
	value := strings.TrimSuffix(joined.String(), fieldBreak)
	if p.Exp == nil {
		return markSplits(value, q)
	}
	operand := func(q quoting) string {
		if p.Exp.Word == nil {
			return ""
		}
		return j.expand(sh, p.Exp.Word.Parts, q)
	}
	op := p.Exp.Op
	absent := len(values) == 0 || value == "" && strings.HasPrefix(op.String(), ":")
	switch op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull:
		if absent {
			return operand(q)
		}
	case syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if absent {
			value = unmark(operand(max(q, assigned)))
			j.set(sh, p.Param.Value, value)
		}
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		if absent { // the shell stops here, so nothing sees it empty
			value = unknown
			j.set(sh, p.Param.Value, value)
		}
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		if !absent && !isUnknown(value) {
			return operand(q)
		}
	default:
		value = trimPath(value, op, unmark(operand(assigned)))
	}
	return markSplits(value, q)
}

// trimPath applies the two operators that turn one folder into another, ${dir%/} and ${dir%/*}.
func trimPath(value string, op syntax.ParExpOperator, pattern string) string {
	switch {
	case value == "":
		return ""
	case op != syntax.RemSmallSuffix || isUnknown(value) || isGlob(value):
		return unknown
	case pattern == "/":
		return strings.TrimSuffix(value, "/")
	case pattern == "/*" && strings.Contains(value, "/"):
		return value[:strings.LastIndexByte(value, '/')]
	}
	return unknown
}
