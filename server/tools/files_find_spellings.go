package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp/syntax"
	"strings"

	"termux-mcp/fileops/search"
)

// maxParsedPattern is above the search's own limit, which then refuses the pattern by name.
const maxParsedPattern = 8 << 10

// otherSearchArgs are what models bring along from other agents' grep and glob tools.
type otherSearchArgs struct {
	Pattern         string `arg:"pattern?" hidden:"true"`
	Query           string `arg:"query?" hidden:"true"`
	Glob            string `arg:"glob?" hidden:"true"`
	Include         string `arg:"include?" hidden:"true"`
	FilePattern     string `arg:"file_pattern?" hidden:"true"`
	I               bool   `arg:"-i?" hidden:"true"`
	CaseInsensitive bool   `arg:"case_insensitive?" hidden:"true"`
	CaseSensitive   *bool  `arg:"case_sensitive?" hidden:"true"`
	C               int    `arg:"-C?" hidden:"true"`
	N               bool   `arg:"-n?" hidden:"true"` // lines always have their numbers
	OutputMode      string `arg:"output_mode?" hidden:"true"`
	Limit           int    `arg:"limit?" hidden:"true"`
	HeadLimit       int    `arg:"head_limit?" hidden:"true"`
}

// query puts the arguments in one spelling. unsure says that a lone pattern was taken for text, but may be a name.
func (a searchArgs) query() (q search.Query, unsure bool, err error) {
	q = search.Query{
		Text: a.Text, Regex: a.Regex != nil && *a.Regex, Type: a.Type, All: a.All, Encoding: a.Encoding, Offset: a.Offset,
		Context: cmp.Or(a.Context, a.C), MaxResults: cmp.Or(a.MaxResults, a.Limit, a.HeadLimit),
		IgnoreCase: a.IgnoreCase || a.I || a.CaseInsensitive || a.CaseSensitive != nil && !*a.CaseSensitive,
		FilesOnly:  a.FilesOnly || a.OutputMode == "files_with_matches" || a.OutputMode == "count",
	}
	var nameErr error
	q.Name, nameErr = oneSpelling("name", a.Name, a.Glob, a.Include, a.FilePattern)
	pattern, patternErr := oneSpelling("pattern", a.Pattern, a.Query)
	switch {
	case pattern == "":
	case q.Name != "" && q.Text != "":
		patternErr = errors.New("pattern stands for text or name, and both are given; leave it out")
	case q.Name == "" && (q.Text != "" || !q.Regex && (q.Type != "" && q.Type != "file" || looksLikeGlob(pattern))):
		q.Name = pattern
	default:
		// To other agents it is a regular expression, but one such as "main(" can only be meant as it is.
		_, invalid := syntax.Parse(pattern[:min(len(pattern), maxParsedPattern)], syntax.Perl)
		q.Text, unsure = pattern, q.Name == "" && !q.Regex
		q.Regex = q.Regex || a.Regex == nil && invalid == nil
	}
	return q, unsure, errors.Join(nameErr, patternErr, notNegative("context", q.Context), notNegative("max_results", q.MaxResults))
}

func oneSpelling(name string, values ...string) (value string, err error) {
	for _, other := range values {
		if other != "" && value != "" && other != value {
			return "", fmt.Errorf("%s is given twice, under two spellings", name)
		}
		value = cmp.Or(value, other)
	}
	return value, nil
}

// looksLikeGlob is true of "*.go", "src/**", "IMG_*" and "app.{ts,tsx}", and false of "a.*b" and "\s*=".
func looksLikeGlob(pattern string) bool {
	if strings.HasPrefix(pattern, "*") || strings.Contains(pattern, "**") || strings.Contains(pattern, "/*.") {
		return true
	}
	if strings.ContainsAny(pattern, `\|()^$+ `) || strings.Contains(strings.TrimSuffix(pattern, ".*"), ".*") {
		return false
	}
	return strings.Contains(pattern, ".{") && !strings.ContainsAny(pattern, "0123456789") ||
		strings.Contains(pattern, "*") && !strings.Contains(pattern, "]*")
}

// retryAsName searches for a lone pattern as a name too, since other agents' tools use that word for either.
// inText is what it found as text, and is the result unless it is empty.
func retryAsName(ctx context.Context, q search.Query, inText search.Result, result *searchResult) search.Result {
	q.Name, q.Text = q.Text, ""
	inNames, _ := search.Run(ctx, q) // a pattern that is no valid name finds none
	switch {
	case len(inNames.Matches) == 0:
	case len(inText.Matches)+inText.Passed == 0:
		result.note("pattern is in no file's text, so these are the names that hold it.")
		return inNames
	default:
		result.note("pattern was taken for text; as name it finds files too.")
	}
	return inText
}
