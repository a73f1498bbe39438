// Package tools is the MCP tools: arguments in, one call to an engine, a reply out.
package tools

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"termux-mcp/internal/config"
	"termux-mcp/internal/policy"
)

// effect is what a tool does to the world, which clients use to decide when to ask.
type effect int

const (
	reads    effect = iota
	adds            // changes something, harmlessly and the same each time
	changes         // may overwrite or remove
	senses          // reads what is private: the camera, location, clipboard, messages or screen
	acts            // does something harmless in the world outside
	anything        // runs commands, or acts outside in ways that cannot be taken back
)

// tool is the definition of one tool, and its handler.
type tool struct {
	name, toolset, description string
	describe                   func(*Box) string // if set, gives the description that is true of this machine
	effect                     effect
	asks                       bool // the user should approve each call, whatever the client was told to allow
	args, result               reflect.Type
	run                        func(ctx context.Context, b *Box, args arguments) (reflect.Value, error)
}

// arguments is a tool's argument struct. No tool compiles without saying what a call touches.
type arguments interface{ touches(*Box) policy.Access }

// touchesNothing is embedded in arguments that name no path, command or session.
type touchesNothing struct{}

func (touchesNothing) touches(*Box) policy.Access { return policy.Access{} }

// readOnly reports whether the tool leaves everything as it is.
func (t tool) readOnly() bool { return t.effect == reads || t.effect == senses }

// define makes a tool whose schema and decoding come from A, and both reply forms from R.
func define[A arguments, R any](name string, effect effect, description string, run func(*Box, context.Context, A) (R, error)) tool {
	return tool{
		name: name, description: description, effect: effect, args: reflect.TypeFor[A](), result: reflect.TypeFor[R](),
		run: func(ctx context.Context, b *Box, args arguments) (reflect.Value, error) {
			result, err := run(b, ctx, args.(A))
			return reflect.ValueOf(result), err
		},
	}
}

// inToolset puts tools into a toolset.
func inToolset(toolset string, tools []tool) []tool {
	for i := range tools {
		tools[i].toolset = toolset
	}
	return tools
}

// catalogue lists every tool.
func catalogue() []tool {
	return slices.Concat(
		inToolset(config.Shell, shellTools()),
		inToolset(config.Files, slices.Concat(readTools(), writeTools(), findTools(), moveTools(), undoTools())),
		phoneTools(),
		inToolset(config.Terminal, terminalTools()),
	)
}

func (t tool) definition() mcp.Tool {
	schema, _ := json.Marshal(schemaOf(t.args, "")) // plain strings and maps cannot fail
	// A hint is left out where the protocol's default says the same: not read-only, destructive, open to the world.
	var hints mcp.ToolAnnotation
	switch t.effect {
	case reads: // Codex runs such tools unasked, so those that sense must not claim it
		hints.ReadOnlyHint = new(true)
	case adds, senses, acts:
		hints.DestructiveHint = new(false)
	case changes, anything:
	}
	if t.effect < senses {
		hints.OpenWorldHint = new(false)
	}
	if t.effect == adds {
		hints.IdempotentHint = new(true)
	}
	definition := mcp.Tool{Name: t.name, Description: t.description, RawInputSchema: schema, Annotations: hints}
	if t.asks {
		// Claude Code heeds this. The library's type for it is a map.
		definition.Meta = mcp.NewMetaFromMap(map[string]any{"anthropic/requiresUserInteraction": true})
	}
	return definition
}
