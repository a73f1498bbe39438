package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"termux-mcp/internal/termux"
)

func testDecoder() decoder {
	b := &Box{Host: termux.Host{Home: "/home", Tmp: "/scratch"}}
	b.Settings.Cwd = "/base"
	return decoder{b.resolver(context.Background()).resolve}
}

func decodeAs[A any](raw string) (string, error) {
	v, err := testDecoder().decode([]byte(raw), reflect.TypeFor[A]())
	return fmt.Sprint(v), err
}

type someRead struct {
	pathArg
	Offset     int   `arg:"offset?"`
	Limit      int   `arg:"limit?"`
	ByteOffset int64 `arg:"byte_offset?"`
}

type someWrite struct {
	pathArg
	Content string `arg:"content"`
	Append  bool   `arg:"append?"`
}

type someEdit struct {
	pathArg
	Edits []struct {
		OldText    string `arg:"old_text"`
		NewText    string `arg:"new_text"`
		ReplaceAll bool   `arg:"replace_all?"`
	} `arg:"edits"`
	DryRun bool `arg:"dry_run?"`
}

type someInput struct {
	SessionID string   `arg:"session_id"`
	Keys      []string `arg:"keys?" hidden:"true"`
	Env       []string `arg:"env?" pairs:"true"`
}

var decodeCases = []struct {
	decode    func(string) (string, error)
	raw, want string // want is the value, or after "!" a part of the error
}{
	{decodeAs[someRead], `{"path":"a","offset":"20","limit":20.0,"byte_offset":null,"description":"x"}`, "{{/base/a} 20 20 0}"},
	{decodeAs[someRead], `{"file_path":"~/a/../b/","limit":"","byteOffset":1e3}`, "{{/home/b/} 0 0 1000}"},
	{decodeAs[someRead], `"{\"path\":\"${TMPDIR}/$HOME\"}"`, "{{/scratch/$HOME} 0 0 0}"},
	{decodeAs[someRead], `{"path":"~x"}`, "{{/base/~x} 0 0 0}"},
	{decodeAs[someRead], `{"path":"$PREFIX/a"}`, "!$PREFIX, which is not set"},
	{decodeAs[someRead], `{"path":"a","limit":1.5}`, "!limit must be a whole number"},
	{decodeAs[someRead], `{"path":"a","limit":"NaN"}`, "!limit must be a number"},
	{decodeAs[someRead], `{"path":"a","file_path":"b"}`, "!path is given twice"},
	{decodeAs[someRead], `{"path":"a\u0000"}`, "!NUL"},
	{decodeAs[someRead], `null`, "!path is missing; the arguments are path, offset?"},
	{decodeAs[someWrite], `{"path":"a","content":1.50,"append":"False"}`, "{{/base/a} 1.50 false}"},
	{decodeAs[someWrite], `{"path":"a","content":"x","append":"later"}`, "!append must be true or false"},
	{decodeAs[someWrite], "{\"path\":\"a\",\"content\":\"caf\xe9\"}", "!not valid UTF-8"},
	{decodeAs[someEdit], `{"path":"a","edits":"[{\"oldText\":\"x\",\"newText\":\"\"}]"}`, "{{/base/a} [{x  false}] false}"},
	{decodeAs[someEdit], `{"path":"a","edits":{"old_str":"x","new_str":"y"},"dryRun":1}`, "{{/base/a} [{x y false}] true}"},
	{decodeAs[someEdit], `{"path":"a","old_string":"x","new_string":"y","replace_all":true}`, "{{/base/a} [{x y true}] false}"},
	{decodeAs[someEdit], `{"path":"a","edits":"[{\"old_text\":\"x\ny\",\"new_text\":\"\"}]"}`,
		`!edits is a string that is not valid JSON (invalid character '\n' in string literal, at byte 16); send the array`},
	{decodeAs[someEdit], `{"path":"a","edits":[null]}`, "!edits[0].old_text is missing"},
	{decodeAs[someEdit], `{"path":"a","edits":[{"old_text":"x","new_text":"y","count":2}]}`, "!unknown argument edits[0].count"},
	{decodeAs[someInput], `{"session_id":"s","keys":"["}`, "{s [[] []}"},
	{decodeAs[someInput], `{"session_id":"s","env":{"B":2,"A":"x=y"}}`, "{s [] [A=x=y B=2]}"},
	{decodeAs[someInput], `{"session_id":"s","env":"A=1"}`, "{s [] [A=1]}"},
	{decodeAs[someInput], `{"session_id":"s","env":{"A":{}}}`, "!env[0] must be a string"},
	{decodeAs[someInput], `{"x":1}`, "!the arguments are session_id, env?"},
	{decodeAs[someWrite], `{"path":"a","content":{"z":1.0,"a":["<"]}}`, "{{/base/a} {\n  \"z\": 1.0,\n  \"a\": [\n    \"<\"\n  ]\n}\n false}"},
	{decodeAs[someWrite], `{"path":"a","content":` + strings.Repeat("[", 99) + strings.Repeat("]", 99) + `}`, "!content must be a string"},
	{decodeAs[struct{}], `{"x":1}`, "!takes none"},
}

func TestArgumentsAreReadLenientlyButNeverGuessed(t *testing.T) {
	for _, c := range decodeCases {
		got, err := c.decode(c.raw)
		if part, fails := strings.CutPrefix(c.want, "!"); fails && (err == nil || !strings.Contains(err.Error(), part)) || !fails && (err != nil || got != c.want) {
			t.Errorf("%s: got %s, %v, want %s", c.raw, got, err, c.want)
		}
	}
}

func FuzzArguments(f *testing.F) {
	for _, c := range decodeCases {
		f.Add(c.raw)
	}
	all := catalogue()
	f.Fuzz(func(t *testing.T, raw string) {
		var parsed json.RawMessage // as the library hands it over
		if json.Unmarshal([]byte(raw), &parsed) != nil {
			return
		}
		for _, tool := range all {
			v, err := testDecoder().decode(parsed, tool.args)
			for _, p := range paramsOf(tool.args) {
				got, isPath := v.FieldByIndex(p.field.Index).Interface().(path)
				if err == nil && isPath && (got != "" || !p.optional) && !strings.HasPrefix(string(got), "/") {
					t.Errorf("%s: %s gave the path %q", tool.name, raw, got)
				}
			}
		}
	})
}
