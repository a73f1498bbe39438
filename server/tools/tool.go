// Package tools is the MCP tools: arguments in, one call to an engine, a reply out.
package tools

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"termux-mcp/internal/config"
)

// effect is what a tool does to the world, which clients use to decide when to ask.
type effect int

const (
	reads    effect = iota
	adds            // changes something, harmlessly and the same each time
	changes         // may overwrite or remove
	senses          // reads the world outside
	acts            // does something harmless in the world outside
	anything        // runs commands
)

// tool is all that there is to know of one tool.
type tool struct {
	name, toolset, description string
	effect                     effect
	args, result               reflect.Type
	run                        func(ctx context.Context, b *Box, args reflect.Value) (reflect.Value, error)
}

// define makes a tool whose schema and decoding come from A, and both reply forms from R.
func define[A, R any](name string, effect effect, description string, run func(*Box, context.Context, A) (R, error)) tool {
	return tool{
		name: name, description: description, effect: effect, args: reflect.TypeFor[A](), result: reflect.TypeFor[R](),
		run: func(ctx context.Context, b *Box, args reflect.Value) (reflect.Value, error) {
			result, err := run(b, ctx, args.Interface().(A))
			return reflect.ValueOf(result), err
		},
	}
}

// catalogue lists every tool.
func catalogue() []tool {
	in := func(toolset string, tools []tool) []tool {
		for i := range tools {
			tools[i].toolset = toolset
		}
		return tools
	}
	return slices.Concat(
		in(config.Shell, shellTools()), in(config.Files, fileTools()),
		in(config.Device, deviceTools()), in(config.Terminal, terminalTools()),
	)
}

func (t tool) definition() mcp.Tool {
	schema, _ := json.Marshal(schemaOf(t.args, "")) // plain strings and maps cannot fail
	// A hint is left out only where the protocol's default is true of the tool, or means nothing.
	readOnly := t.effect == reads || t.effect == senses
	hints := mcp.ToolAnnotation{
		ReadOnlyHint:    &readOnly,
		DestructiveHint: new(t.effect == changes || t.effect == anything),
		OpenWorldHint:   new(t.effect >= senses),
	}
	if t.effect == adds {
		hints.IdempotentHint = new(true)
	}
	return mcp.Tool{Name: t.name, Description: t.description, RawInputSchema: schema, Annotations: hints}
}
