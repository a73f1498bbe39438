package tools

import (
	"reflect"
	"strings"
	"sync"
)

// param is one field of an argument struct. Its `arg` tag is the name, with "?" if optional,
// its `doc` tag is for the model, and its `ref` tag for the reference. With `hidden:"true"` it is accepted
// but not listed, and with `pairs:"true"` a list of NAME=value may also be sent as an object.
type param struct {
	name, doc        string
	optional, hidden bool
	field            reflect.StructField
}

func paramsOf(t reflect.Type) []param {
	fields := tagged(t, "arg")
	params := make([]param, 0, len(fields))
	for _, field := range fields {
		name, optional := strings.CutSuffix(field.Name, "?")
		params = append(params, param{name, field.Tag.Get("doc"), optional, field.Tag.Get("hidden") != "", field})
	}
	return params
}

// taggedFields remembers tagged's answers, as walking a type took a quarter of a small call's memory.
var taggedFields sync.Map

// tagged lists the fields of a struct that have a tag, each under the name that the tag gives.
func tagged(t reflect.Type, tag string) []reflect.StructField {
	type key struct {
		t   reflect.Type
		tag string
	}
	if known, ok := taggedFields.Load(key{t, tag}); ok {
		return known.([]reflect.StructField)
	}
	var fields []reflect.StructField
	for _, field := range reflect.VisibleFields(t) {
		field.Name, _, _ = strings.Cut(field.Tag.Get(tag), ",")
		if field.Name != "" {
			fields = append(fields, field)
		}
	}
	taggedFields.Store(key{t, tag}, fields)
	return fields
}

// schema is the part of JSON Schema that every model provider accepts.
type schema struct {
	Type        string            `json:"type"`
	Description string            `json:"description,omitempty"`
	Properties  map[string]schema `json:"properties,omitzero"`
	Required    []string          `json:"required,omitempty"`
	Items       *schema           `json:"items,omitempty"`
}

func schemaOf(t reflect.Type, doc string) schema {
	s := schema{Description: doc}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch t.Kind() {
	case reflect.Bool:
		s.Type = "boolean"
	case reflect.Int, reflect.Int64:
		s.Type = "integer"
	case reflect.Float64:
		s.Type = "number"
	case reflect.Slice:
		s.Type, s.Items = "array", new(schemaOf(t.Elem(), ""))
	case reflect.Struct:
		s.Type, s.Properties = "object", map[string]schema{}
		for _, p := range paramsOf(t) {
			if p.hidden {
				continue
			}
			s.Properties[p.name] = schemaOf(p.field.Type, p.doc)
			if !p.optional {
				s.Required = append(s.Required, p.name)
			}
		}
	default:
		s.Type = "string"
	}
	return s
}
