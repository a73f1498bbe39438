package tools

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"termux-mcp/internal/test/testenv"
)

// portable is every keyword that a schema may use.
type portable struct {
	Type, Description string
	Properties        map[string]portable
	Required          []string
	Items             *portable
}

func TestSchemasArePortableAndAnnotationsSet(t *testing.T) {
	for _, tool := range catalogue() {
		d := tool.definition()
		strict := json.NewDecoder(strings.NewReader(string(d.RawInputSchema)))
		strict.DisallowUnknownFields()
		var s portable
		if err := strict.Decode(&s); err != nil || s.Type != "object" || s.Properties == nil {
			t.Errorf("%s: %s, %v", tool.name, d.RawInputSchema, err)
		}
		if hints := d.Annotations; (hints.ReadOnlyHint != nil) != (tool.effect == reads) || d.Description == "" || d.RawOutputSchema != nil {
			t.Errorf("%s: %+v", tool.name, d)
		}
	}
}

// flatten lists the arguments of a struct, with those of its arrays' items.
func flatten(t reflect.Type, prefix string) (all []param) {
	for _, p := range paramsOf(t) {
		if p.hidden {
			continue
		}
		p.name = prefix + p.name
		all = append(all, p)
		if p.field.Type.Kind() == reflect.Slice && p.field.Type.Elem().Kind() == reflect.Struct {
			all = append(all, flatten(p.field.Type.Elem(), p.name+"[].")...)
		}
	}
	return all
}

// resultFields lists the fields of a result, with those of the objects in it, each under its full name.
func resultFields(t reflect.Type, prefix string) (all []reflect.StructField) {
	for _, field := range tagged(t, "json") {
		field.Name = prefix + field.Name
		all = append(all, field)
		inner, name := field.Type, field.Name
		if inner.Kind() == reflect.Slice {
			inner, name = inner.Elem(), name+"[]"
		} else if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct {
			all = append(all, resultFields(inner, name+".")...)
		}
	}
	return all
}

func TestPromisedToolsArgumentsAndFieldsStay(t *testing.T) {
	var offered []string
	for _, tool := range catalogue() {
		offered = append(offered, tool.name+" in "+tool.toolset)
		for _, p := range flatten(tool.args, "") {
			offered = append(offered, fmt.Sprint(tool.name, " takes ", p.name, " ", schemaOf(p.field.Type, "").Type))
			if p.optional {
				offered = append(offered, tool.name+" does without "+p.name)
			}
		}
		for _, field := range resultFields(tool.result, "") {
			offered = append(offered, tool.name+" gives "+field.Name)
		}
	}
	testenv.Promised(t, "testdata/promised.txt", offered)
}

// reference writes docs/tools.md. A table that an earlier tool has too becomes a link to that one.
type reference struct {
	strings.Builder
	firstWith   map[string]string
	unexplained []string
}

func (r *reference) table(tool, what, head string, rows []string) {
	text := strings.Join(rows, "")
	switch first := r.firstWith[text]; {
	case text == "":
	case first != "" && len(rows) > 1:
		fmt.Fprintf(r, "\n%s as for [%s](#%[2]s).\n", what, first)
	default:
		r.firstWith[text] = tool
		fmt.Fprintf(r, "\n%s\n%s|\n%s", head, strings.Repeat("|---", strings.Count(head, "|")-1), text)
	}
}

func (r *reference) explain(tool, name string, tag reflect.StructTag) string {
	text := cmp.Or(tag.Get("ref"), tag.Get("doc"))
	if text == "" {
		r.unexplained = append(r.unexplained, tool+" "+name)
	}
	return strings.ReplaceAll(text, "|", `\|`)
}

func (r *reference) add(t tool) {
	fmt.Fprintf(r, "\n### %s\n\n%s\n", t.name, strings.ReplaceAll(t.description, "_*", `_\*`))
	var arguments, fields []string
	for _, p := range flatten(t.args, "") {
		kind := schemaOf(p.field.Type, "").Type
		if !p.optional {
			kind += ", required"
		}
		arguments = append(arguments, fmt.Sprintf("| `%s` | %s | %s |\n", p.name, kind, r.explain(t.name, p.name, p.field.Tag)))
	}
	for _, field := range resultFields(t.result, "") {
		if field.Name != "note" {
			fields = append(fields, fmt.Sprintf("| `%s` | %s |\n", field.Name, r.explain(t.name, field.Name, field.Tag)))
		}
	}
	r.table(t.name, "Arguments", "| argument | type | |", arguments)
	r.table(t.name, "Result", "| result field | |", fields)
}

// The written parts of the reference, before and after the generated one.
var (
	//go:embed testdata/reference-head.md
	referenceHead string
	//go:embed testdata/reference-tail.md
	referenceTail string
)

func TestTheToolReferenceIsCurrent(t *testing.T) {
	docs := reference{firstWith: map[string]string{}}
	docs.WriteString(referenceHead)
	toolset := ""
	for _, tool := range catalogue() {
		if tool.toolset != toolset {
			toolset = tool.toolset
			fmt.Fprintf(&docs, "\n## Toolset `%s`\n", toolset)
		}
		docs.add(tool)
	}
	if len(docs.unexplained) > 0 {
		t.Errorf("these need a doc or ref tag: %s", strings.Join(docs.unexplained, ", "))
	}
	testenv.Generated(t, "../../docs/tools.md", docs.String()+referenceTail)
}
