package tools

import (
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
		if hints := d.Annotations; *hints.ReadOnlyHint && *hints.DestructiveHint || d.Description == "" || d.RawOutputSchema != nil {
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
		if all = append(all, p); p.field.Type.Kind() == reflect.Slice && p.field.Type.Elem().Kind() == reflect.Struct {
			all = append(all, flatten(p.field.Type.Elem(), p.name+"[].")...)
		}
	}
	return all
}

// resultFields lists the fields of a result, with those of the objects in it.
func resultFields(t reflect.Type, prefix string) (all []string) {
	for _, field := range tagged(t, "json") {
		inner, name := field.Type, prefix+field.Name
		if all = append(all, name); inner.Kind() == reflect.Slice {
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
			if offered = append(offered, fmt.Sprint(tool.name, " takes ", p.name, " ", schemaOf(p.field.Type, "").Type)); p.optional {
				offered = append(offered, tool.name+" does without "+p.name)
			}
		}
		for _, name := range resultFields(tool.result, "") {
			offered = append(offered, tool.name+" gives "+name)
		}
	}
	testenv.Promised(t, "testdata/promised.txt", offered)
}

func TestTheToolReferenceIsCurrent(t *testing.T) {
	var docs strings.Builder
	docs.WriteString("# Tools\n\n<!-- Generated from server/tools by UPDATE=1 go test ./server/tools -->\n\n" +
		"Each tool as a model sees it. [behaviour.md](behaviour.md) has the reply forms, the rules and the limits.\n")
	toolset := ""
	for _, tool := range catalogue() {
		if tool.toolset != toolset {
			toolset = tool.toolset
			fmt.Fprintf(&docs, "\n## Toolset `%s`\n", toolset)
		}
		fmt.Fprintf(&docs, "\n### %s\n\n%s\n\n", tool.name, strings.ReplaceAll(tool.description, "_*", `_\*`))
		if params := flatten(tool.args, ""); len(params) > 0 {
			docs.WriteString("| argument | type | |\n|---|---|---|\n")
			for _, p := range params {
				if !p.optional {
					p.doc = strings.TrimSpace("Required. " + p.doc)
				}
				fmt.Fprintf(&docs, "| `%s` | %s | %s |\n", p.name, schemaOf(p.field.Type, "").Type, p.doc)
			}
			docs.WriteString("\n")
		}
		fmt.Fprintf(&docs, "Result: `%s`.\n", strings.Join(resultFields(tool.result, ""), "`, `"))
	}
	testenv.Generated(t, "../../docs/tools.md", docs.String())
}
