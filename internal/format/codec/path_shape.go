package codec

import (
	"slices"
	"strings"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/value"
)

// A shape is a struct type that has the members that paths lead to. A typed reader needs it to write bytes,
// durations and floats into JSON as their properties will read them.

// step names the structs that a path only passes through. No schema has such a name.
const step = "."

// hasRoom is false if the path ends at, above or below the end of another, since one member cannot have two types.
func hasRoom(shape value.Type, path string) bool {
	first, below, goesOn := strings.Cut(path, ".")
	at := memberAt(shape, first)
	return at < 0 || goesOn && shape.Fields[at].Type.Name == step && hasRoom(shape.Fields[at].Type, below)
}

// addMember adds a path for which the shape has room. At each step, all that is left of it may be one key.
func addMember(shape *value.Type, path string, t value.Type) {
	shape.Fields = append(shape.Fields, value.Field{Name: path, Type: t})
	first, below, goesOn := strings.Cut(path, ".")
	if !goesOn {
		return
	}
	at := memberAt(*shape, first)
	if at < 0 {
		at = len(shape.Fields)
		shape.Fields = append(shape.Fields, value.Field{Name: first, Type: value.Type{Kind: value.Struct, Name: step}})
	}
	addMember(&shape.Fields[at].Type, below, t)
}

func memberAt(shape value.Type, name string) int {
	return slices.IndexFunc(shape.Fields, func(f value.Field) bool { return binding.Fold(f.Name) == binding.Fold(name) })
}
