package search

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"termux-mcp/fileops/internal/textenc"
	"termux-mcp/internal/base/spelling"
)

// alternativesTo lists what else q may have meant, the likeliest first. r is its empty result.
func alternativesTo(q Query, r Result) []alternative {
	if q.Text != "" && r.Files > 0 {
		return textAlternatives(q, r)
	}
	alternatives := nameAlternatives(q)
	if q.Type != "" && q.Text == "" && q.Name != "" {
		q.Type = ""
		alternatives = append(alternatives, alternative{"no type", q, false})
	}
	return alternatives
}

var (
	// fromGrep turns the operators of grep's basic syntax into RE2's.
	fromGrep = strings.NewReplacer(`\\`, `\\`, `\|`, `|`, `\(`, `(`, `\)`, `)`, `\+`, `+`, `\?`, `?`, `\{`, `{`, `\}`, `}`,
		`\<`, `\b`, `\>`, `\b`, `|`, `\|`, `(`, `\(`, `)`, `\)`, `+`, `\+`, `?`, `\?`, `{`, `\{`, `}`, `\}`)
	grepOperator = lazy(`\\[|(+?{<>]`)
	// regexOperator leaves out a lone dot and brackets, which most code has and which match themselves or nearly so.
	regexOperator = lazy(`[|\\^$+?{[]|\.\*|\(\?`)
	// anySpaceOrQuote allows for tabs, no-break spaces and curly quotes.
	anySpaceOrQuote = strings.NewReplacer(` `, `[\t\pZ]+`, `'`, `['"‘’]`, `"`, `['"“”]`)
	// anyScript widens the classes that RE2 keeps to ASCII. It has no word boundary for other scripts.
	anyScript  = strings.NewReplacer(`\\`, `\\`, `\w`, `[\pL\pN_]`, `\b`, ``, `[:alpha:]`, `\pL`, `[:alnum:]`, `\pL\pN`)
	asciiClass = lazy(`\\[wb]|\[:al`)
	// slashed is a regular expression as JavaScript writes it.
	slashed = lazy(`^/(.+)/[gim]*$`)
)

func textAlternatives(q Query, r Result) (alternatives []alternative) {
	add := func(text string, regex, ignoreCase bool) {
		var changes []string
		if text != q.Text {
			changes = append(changes, "text="+spelling.Quote(text))
		}
		if regex != q.Regex {
			changes = append(changes, fmt.Sprint("regex=", regex))
		}
		if ignoreCase != q.IgnoreCase {
			changes = append(changes, "ignore_case=true")
		}
		other := q
		other.Text, other.Regex, other.IgnoreCase = text, regex, ignoreCase
		if text != "" && changes != nil {
			alternatives = append(alternatives, alternative{strings.Join(changes, " "), other, true})
		}
	}
	text := q.Text
	if grepOperator().MatchString(text) {
		add(fromGrep.Replace(text), true, q.IgnoreCase)
	}
	if regexOperator().MatchString(text) || q.Regex && regexp.QuoteMeta(text) != text {
		add(text, !q.Regex, q.IgnoreCase)
	}
	if strings.ToLower(text) != strings.ToUpper(text) && !r.noneInAnyCase {
		add(text, q.Regex, true)
	}
	if found := slashed().FindStringSubmatch(text); found != nil {
		add(found[1], true, q.IgnoreCase || strings.Contains(text[len(found[1])+2:], "i"))
	}
	if strings.Contains(text, "*") && !regexOperator().MatchString(text) && strings.Trim(text, "*") != "" {
		add(strings.ReplaceAll(regexp.QuoteMeta(strings.Trim(text, "*")), `\*`, `.*`), true, q.IgnoreCase)
	}
	add(strings.Trim(text, " \t\"'`"), q.Regex, q.IgnoreCase)
	if q.Regex {
		add(norm.NFC.String(text), true, q.IgnoreCase)
		add(norm.NFD.String(text), true, q.IgnoreCase)
	} else if strings.ContainsAny(text, ` '"`) {
		add(anySpaceOrQuote.Replace(regexp.QuoteMeta(strings.Join(strings.Fields(text), " "))), true, q.IgnoreCase)
	}
	if q.Regex && asciiClass().MatchString(text) {
		add(anyScript.Replace(text), true, q.IgnoreCase)
	}
	switch other := q; {
	case q.Encoding != "":
		other.Encoding = ""
		alternatives = append(alternatives, alternative{"no encoding", other, false})
	case !textenc.IsASCII(text):
		other.Encoding = "utf-16le" // without a byte order mark or ASCII, nothing tells it from binary data
		alternatives = append(alternatives, alternative{"encoding=utf-16le", other, false})
	}
	if q.Name == "" {
		other := q
		other.Name, other.Text = text, ""
		alternatives = append(alternatives, alternative{"name in place of text", other, false})
	}
	return alternatives
}

var (
	// toGlob turns the regular expressions that people write for names into globs.
	toGlob = strings.NewReplacer(`.*`, `*`, `.+`, `*`, `\.`, `.`, `\d+`, `*`, `\w+`, `*`, `\d`, `[0-9]`,
		`(?i)`, ``, `(`, `{`, `)`, `}`, `|`, `,`)
	nameRegex = lazy(`\\[.dw]|\.[*+].|^\.[*+]|^\^|\$$|\|`)
	// globList is several globs with commas, semicolons or spaces between them.
	globList = lazy(`\s*[,;|]\s*|\s+`)
)

func nameAlternatives(q Query) (alternatives []alternative) {
	add := func(name string) {
		other := q
		other.Name = name
		if name != q.Name && name != "" {
			alternatives = append(alternatives, alternative{"name=" + spelling.Quote(name), other, false})
		}
	}
	name := q.Name
	if name == "" {
		return nil
	}
	add(strings.Trim(name, " \t\"'`"))
	if list := globList().Split(name, -1); len(list) > 1 && !strings.ContainsAny(name, "{(") {
		for i, item := range list {
			if !strings.ContainsAny(item, "*?[") {
				list[i] = "*" + item + "*"
			}
		}
		add("{" + strings.Join(list, ",") + "}")
	}
	if nameRegex().MatchString(name) {
		glob := "*" + toGlob.Replace(name) + "*"
		add(strings.NewReplacer("*^", "", "$*", "", "**", "*").Replace(glob))
	}
	switch {
	case strings.HasPrefix(name, "**/"):
	case strings.Contains(name, "/"):
		add("**/" + strings.TrimLeft(strings.TrimPrefix(name, "./"), "/"))
		add(filepath.Base(name))
	case strings.ContainsAny(name, "*?[{"):
		add("*" + strings.TrimLeft(name, "*"))
		if !strings.Contains(name, ".") {
			add("*" + strings.Trim(name, "*") + "*")
		}
	}
	add(strings.ReplaceAll(name, `\`, "/"))
	return alternatives
}

// lazy compiles a pattern when it is first used, so that an idle daemon does not hold it.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
