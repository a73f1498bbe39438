package tools

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"termux-mcp/internal/base/rpcpipe"
	"termux-mcp/internal/config"
)

// path is an argument that reaches its handler absolute and expanded.
type path string

// decoder reads arguments as models really send them. What is unclear is an error, never a guess.
type decoder struct {
	resolve func(string) (string, error)
}

func (d decoder) decode(raw []byte, t reflect.Type) (reflect.Value, error) {
	v := reflect.New(t).Elem()
	if !utf8.Valid(raw) {
		return v, errors.New("the arguments are not valid UTF-8") // decoding would change those bytes
	}
	if isNull(raw) {
		raw = []byte("{}")
	}
	return v, d.value(raw, v, "")
}

func isNull(raw []byte) bool { return len(raw) == 0 || string(raw) == "null" }

// textOf is a string's text, or a number or truth value as it was written.
func textOf(raw []byte) (text string, ok bool) {
	switch {
	case raw[0] == '"':
		err := json.Unmarshal(raw, &text)
		return text, err == nil
	case raw[0] == '{' || raw[0] == '[' || isNull(raw):
		return "", false
	}
	return string(raw), true
}

// unwrap decodes an array or object into parts, also where it was sent inside a string.
func unwrap[T any](raw []byte, parts *T) bool {
	if raw[0] == '"' {
		text, _ := textOf(raw)
		raw = []byte(text)
	}
	return rpcpipe.CheckValues(raw) == nil && json.Unmarshal(raw, parts) == nil
}

// brokenJSON explains a string that was meant to hold an array or object. Mending it would be a guess at the text of an edit.
func brokenJSON(raw []byte, at string) error {
	text, _ := textOf(raw)
	syntax, broken := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage)))
	if !broken || strings.IndexAny(strings.TrimSpace(text), "[{") != 0 {
		return nil
	}
	return fmt.Errorf("%s is a string that is not valid JSON (%w, at byte %d); send the array or object itself, not a string",
		cmp.Or(strings.TrimSuffix(at, "[0]"), "arguments"), syntax, syntax.Offset)
}

// value decodes raw into v. at names v in errors.
func (d decoder) value(raw []byte, v reflect.Value, at string) error {
	wrong := func(want string) error {
		return fmt.Errorf("%s must be %s, not %.60s", cmp.Or(at, "the arguments"), want, raw)
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.value(raw, v.Elem(), at)
	case reflect.Bool:
		text, _ := textOf(raw)
		var on config.Switch
		if on.UnmarshalText([]byte(strings.TrimSpace(text))) != nil {
			return wrong("true or false")
		}
		v.SetBool(bool(on))
	case reflect.Int, reflect.Int64, reflect.Float64:
		text, _ := textOf(raw)
		n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		switch {
		case err != nil || math.IsNaN(n) || math.IsInf(n, 0):
			return wrong("a number")
		case v.CanFloat():
			v.SetFloat(n)
		case n != math.Trunc(n) || math.Abs(n) > 1<<53 || v.OverflowInt(int64(n)):
			return wrong("a whole number of a sensible size")
		default:
			v.SetInt(int64(n))
		}
	case reflect.Slice:
		return d.slice(raw, v, at)
	case reflect.Struct:
		var members map[string]rpcpipe.Part
		if !unwrap(raw, &members) {
			return cmp.Or(brokenJSON(raw, at), wrong("an object"))
		}
		return d.object(members, v, at)
	default:
		text, ok := textOf(raw)
		if !ok {
			return wrong("a string")
		}
		if v.Type() == reflect.TypeFor[path]() {
			var err error
			text, err = d.resolve(text)
			if err != nil {
				return fmt.Errorf("%s %w", at, err)
			}
		}
		v.SetString(text)
	}
	return nil
}

// slice takes an array, an array inside a string, or a lone item.
func (d decoder) slice(raw []byte, v reflect.Value, at string) error {
	var items []rpcpipe.Part
	if !unwrap(raw, &items) || items == nil {
		items = []rpcpipe.Part{raw}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.value(item, v.Index(i), fmt.Sprintf("%s[%d]", at, i)); err != nil {
			return err
		}
	}
	return nil
}

func (d decoder) object(members map[string]rpcpipe.Part, v reflect.Value, at string) error {
	if at != "" {
		at += "."
	}
	params := paramsOf(v.Type())
	given := make([]rpcpipe.Part, len(params))
	unknown := map[string]rpcpipe.Part{}
	for name, raw := range members {
		switch i := findParam(params, name); {
		case i < 0 && name != "description":
			unknown[name] = raw
		case i < 0 || isNull(raw):
		case given[i] != nil && !bytes.Equal(given[i], raw):
			return fmt.Errorf("%s%s is given twice, under two spellings", at, params[i].name)
		default:
			given[i] = raw
		}
	}
	for i, p := range params {
		// Other agents' edit tools take one edit's fields at the top level.
		t := p.field.Type
		listOfObjects := t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct
		if given[i] == nil && listOfObjects && hasAnyParam(paramsOf(t.Elem()), unknown) {
			given[i], _ = json.Marshal(unknown) // parsed a moment ago
			unknown = nil
		}
	}
	if len(unknown) > 0 {
		return fmt.Errorf("unknown argument %s%.40s; %s", at, slices.Min(slices.Collect(maps.Keys(unknown))), signature(params))
	}
	for i, p := range params {
		switch {
		case given[i] == nil && !p.optional:
			return fmt.Errorf("%s%s is missing; %s", at, p.name, signature(params))
		// Models that fill in every argument send "" for those they do not need. An empty
		// path stays an error, since the default could be the wrong thing to act on.
		case given[i] == nil, p.optional && string(given[i]) == `""` && p.name != "path":
		default:
			if err := d.value(p.respell(given[i]), v.FieldByIndex(p.field.Index), at+p.name); err != nil {
				return err
			}
		}
	}
	return nil
}

func hasAnyParam(params []param, members map[string]rpcpipe.Part) bool {
	for name := range members {
		if findParam(params, name) >= 0 {
			return true
		}
	}
	return false
}

func signature(params []param) string {
	if len(params) == 0 {
		return "this tool takes none"
	}
	var names []string
	for _, p := range params {
		if !p.hidden {
			names = append(names, p.field.Tag.Get("arg"))
		}
	}
	return "the arguments are " + strings.Join(names, ", ")
}
