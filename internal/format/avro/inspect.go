package avro

import (
	"slices"

	"github.com/twmb/avro"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/value"
)

func inspect(in *codec.Input, _ codec.Spec) (codec.Outline, error) {
	f, err := open(in, false)
	if err != nil {
		return codec.Outline{}, err
	}
	defer f.Close()
	var outline codec.Outline
	for _, field := range f.Schema().Root().ExpandReferences().Fields {
		outline.Columns = append(outline.Columns, value.Column{Name: field.Name, Type: typeOf(&field.Type)})
	}
	return outline, nil
}

var plainKinds = map[string]value.Kind{
	"boolean": value.Boolean, "int": value.Integer, "long": value.Integer, "float": value.Number, "double": value.Number,
	"string": value.String, "enum": value.String, "bytes": value.Binary, "fixed": value.Binary,
}

// typeOf is a column's own type. A nested value is any, and so is a union of more than one type and null.
func typeOf(node *avro.SchemaNode) value.Type {
	branches := slices.DeleteFunc(slices.Clone(node.Branches), func(branch avro.SchemaNode) bool { return branch.Type == "null" })
	if len(branches) == 1 {
		node = &branches[0]
	}
	if logical, ok := logicalTypes[node.LogicalType]; ok && node.OkLogicalType() {
		return value.Type{Kind: logical.kind, Precision: node.Precision, Scale: node.Scale}
	}
	if kind, ok := plainKinds[node.Type]; ok {
		return value.Of(kind)
	}
	return value.Of(value.Any)
}
