package guard

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// An expanded word is a string in which Unicode noncharacters mark the parts with a special meaning. The marks pass
// through variables, pipes and a second parse unharmed.
const (
	unknown      = "\uFDD0" // text that only running the command would tell
	globStar     = "\uFDD1" // unquoted *, ? and [
	globQuestion = "\uFDD2"
	globBracket  = "\uFDD3"

	// These are removed when a word is split into fields, the arguments that a program gets.
	braceOpen  = "\uFDD4"
	braceComma = "\uFDD5"
	braceClose = "\uFDD6"
	fieldBreak = "\uFDD7"
	quoteMark  = "\uFDD8" // keeps "" from vanishing, as an empty unquoted word does
)

var (
	markExpansion = strings.NewReplacer("*", globStar, "?", globQuestion, "[", globBracket,
		" ", fieldBreak, "\t", fieldBreak, "\n", fieldBreak)
	unmarkFields = strings.NewReplacer(braceOpen, "{", braceComma, ",", braceClose, "}", fieldBreak, " ", quoteMark, "")
	unmarkGlobs  = strings.NewReplacer(globStar, "*", globQuestion, "?", globBracket, "[")
)

func isUnknown(s string) bool { return strings.Contains(s, unknown) }

func isGlob(s string) bool {
	return strings.Contains(s, globStar) || strings.Contains(s, globQuestion) || strings.Contains(s, globBracket)
}

// asTyped spells the globs in s as they were typed.
func asTyped(s string) string {
	if !isGlob(s) {
		return s
	}
	return unmarkGlobs.Replace(s)
}

// quoting is the context of a word's parts.
type quoting int

const (
	bare     quoting = iota // a command's argument
	assigned                // unquoted, but neither split nor globbed
	inQuotes
	inHeredoc
)

// fields expands words as a command's arguments.
func (j *judge) fields(sh *shell, words ...*syntax.Word) []string {
	var fields []string
	for _, word := range words {
		if word == nil {
			continue
		}
		for _, text := range j.braces(j.expand(sh, word.Parts, bare)) {
			for field := range strings.SplitSeq(text, fieldBreak) {
				if field != "" && j.spend(costNode) {
					fields = append(fields, unmark(field))
				}
			}
		}
	}
	return fields
}

// expandValue expands a word as the value of an assignment.
func (j *judge) expandValue(sh *shell, word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return unmark(j.expand(sh, word.Parts, assigned))
}

// unmark removes the marks that last only until a word is split.
func unmark(s string) string {
	if !strings.Contains(s, quoteMark[:2]) { // the bytes that all marks start with
		return s
	}
	return unmarkFields.Replace(s)
}

// heredoc returns the body of a here-document, which is expanded unless its delimiter is quoted.
func (j *judge) heredoc(sh *shell, r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		body := r.Hdoc.Lit()
		j.spend(len(body))
		return body
	}
	return unmark(j.expand(sh, r.Hdoc.Parts, inHeredoc))
}

// appendText adds s to b, or beyond the limits only the mark for unknown text.
func (j *judge) appendText(b *strings.Builder, s string) {
	if !j.spend(1+len(s)) || b.Len()+len(s) > maxScript {
		s = unknown
	}
	b.WriteString(s)
}

func (j *judge) expand(sh *shell, parts []syntax.WordPart, q quoting) string {
	if !j.enter() {
		return unknown
	}
	defer j.leave()
	var b strings.Builder
	for i, part := range parts {
		value := unknown
		switch p := part.(type) {
		case *syntax.Lit:
			value = p.Value
			if i == 0 && q <= assigned {
				value = j.tilde(sh, &b, value, len(parts) == 1)
			}
			value = literal(value, q)
		case *syntax.SglQuoted:
			value = quoteMark + p.Value
			if p.Dollar {
				value = unescape(value)
			}
		case *syntax.DblQuoted:
			value = quoteMark + j.expand(sh, p.Parts, inQuotes)
		case *syntax.ParamExp:
			value = j.param(sh, p, q)
		case *syntax.CmdSubst:
			value = markSplits(strings.TrimRight(j.list(j.fork(sh), p.Stmts, unknown), "\n"), q)
		case *syntax.ProcSubst:
			j.list(j.fork(sh), p.Stmts, unknown)
		case *syntax.ArithmExp:
			j.arithmetic(sh, p)
		case *syntax.ExtGlob:
			if p.Op == syntax.GlobExcept { // all but a few
				value = globStar
			}
		}
		j.appendText(&b, value)
	}
	return b.String()
}

// markSplits marks the result of an expansion for field splitting and globbing, where they apply.
func markSplits(value string, q quoting) string {
	if q != bare {
		return value
	}
	return markExpansion.Replace(value)
}

// tilde writes the folder that a leading ~ stands for and returns the rest of the text.
// whole says that no other part follows text in its word.
func (j *judge) tilde(sh *shell, b *strings.Builder, text string, whole bool) string {
	user, _, slash := strings.Cut(text, "/")
	if !strings.HasPrefix(user, "~") || !slash && !whole {
		return text
	}
	folder := unknown
	switch user {
	case "~":
		folder = strings.Join(j.lookup(sh, "HOME").values, "")
	case "~+":
		folder = sh.cwd
	case "~" + cmp.Or(j.env["USER"], path.Base(j.home)):
		folder = j.home
	}
	j.appendText(b, folder)
	return text[len(user):]
}

// literal removes the backslashes from source text and marks its special characters.
func literal(text string, q quoting) string {
	const special = "*?[{,}"
	if !strings.ContainsAny(text, special+`\`) {
		return text
	}
	marks := [...]string{globStar, globQuestion, globBracket, braceOpen, braceComma, braceClose}
	escapable := [...]string{inQuotes: "$`\\\"", inHeredoc: "$`\\"}[q]
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\\' && i+1 < len(text) && (escapable == "" || strings.IndexByte(escapable, text[i+1]) >= 0) {
			i++
			b.WriteByte(text[i])
		} else if mark := strings.IndexByte(special, c); mark >= 0 && q == bare {
			b.WriteString(marks[mark])
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

// unescape reads the backslash escapes of $'...', echo and printf.
func unescape(text string) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		b.WriteString(before)
		if !found {
			return b.String()
		}
		if r, _, tail, err := strconv.UnquoteChar(text[len(before):], '\''); err == nil {
			b.WriteRune(r)
			text = tail
		} else if strings.HasPrefix(after, "0") {
			b.WriteByte(0)
			text = after[1:]
		} else {
			b.WriteByte('\\')
			text = after
		}
	}
}

// braces expands the brace lists in a marked word.
func (j *judge) braces(word string) []string {
	words := []string{word}
	for i := 0; i < len(words) && len(word) < maxPath; {
		head, _, found := strings.Cut(words[i], braceClose)
		open := strings.LastIndex(head, braceOpen)
		if !found || open < 0 || !j.spend(len(words[i])) {
			i++
			continue
		}
		before, list, after := head[:open], head[open+len(braceOpen):], words[i][len(head)+len(braceClose):]
		items := strings.Split(list, braceComma)
		if len(items) == 1 {
			items[0] = "{" + list + "}"
		}
		words[i] = before + items[0] + after
		for _, item := range items[1:] {
			if len(words) < maxFields {
				words = append(words, before+item+after)
			}
		}
	}
	return words
}
