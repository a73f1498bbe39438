package tools

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"termux-mcp/internal/termux"
)

func testDecoder() decoder {
	b := &Box{Host: termux.Host{Home: "/home", Tmp: "/scratch"}}
	return decoder{func(given string) (string, error) { return b.resolve("/base", given) }}
}

func decodeAs[A any](raw string) (string, error) {
	v, err := testDecoder().decode([]byte(raw), reflect.TypeFor[A]())
	return fmt.Sprint(v), err
}

var decodeCases = []struct {
	decode    func(string) (string, error)
	raw, want string // want is the value, or after "!" a part of the error
}{
	{decodeAs[readArgs], `{"path":"a","offset":"20","limit":20.0,"byte_offset":null,"description":"x"}`, "{{/base/a} 20 20 0}"},
	{decodeAs[readArgs], `{"file_path":"~/a/../b/","limit":"","byteOffset":1e3}`, "{{/home/b/} 0 0 1000}"},
	{decodeAs[readArgs], `"{\"path\":\"${TMPDIR}/$HOME\"}"`, "{{/scratch/$HOME} 0 0 0}"},
	{decodeAs[readArgs], `{"path":"~x"}`, "{{/base/~x} 0 0 0}"},
	{decodeAs[readArgs], `{"path":"$PREFIX/a"}`, "!$PREFIX, which is not set"},
	{decodeAs[readArgs], `{"path":"a","limit":1.5}`, "!limit must be a whole number"},
	{decodeAs[readArgs], `{"path":"a","limit":"NaN"}`, "!limit must be a number"},
	{decodeAs[readArgs], `{"path":"a","file_path":"b"}`, "!path is given twice"},
	{decodeAs[readArgs], `{"path":"a\u0000"}`, "!NUL"},
	{decodeAs[readArgs], `null`, "!path is missing; the arguments are path, offset?"},
	{decodeAs[writeArgs], `{"path":"a","content":1.50,"append":"False"}`, "{{/base/a} 1.50 false}"},
	{decodeAs[writeArgs], `{"path":"a","content":"x","append":"later"}`, "!append must be true or false"},
	{decodeAs[writeArgs], "{\"path\":\"a\",\"content\":\"caf\xe9\"}", "!not valid UTF-8"},
	{decodeAs[editArgs], `{"path":"a","edits":"[{\"oldText\":\"x\",\"newText\":\"\"}]"}`, "{{/base/a} [{x  false}] false}"},
	{decodeAs[editArgs], `{"path":"a","edits":{"old_str":"x","new_str":"y"},"dryRun":1}`, "{{/base/a} [{x y false}] true}"},
	{decodeAs[editArgs], `{"path":"a","old_string":"x","new_string":"y","replace_all":true}`, "{{/base/a} [{x y true}] false}"},
	{decodeAs[editArgs], `{"path":"a","edits":[null]}`, "!edits[0].old_text is missing"},
	{decodeAs[editArgs], `{"path":"a","edits":[{"old_text":"x","new_text":"y","count":2}]}`, "!unknown argument edits[0].count"},
	{decodeAs[inputArgs], `{"session_id":"s","keys":"["}`, "{{s}  [[] {<nil> }}"},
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
