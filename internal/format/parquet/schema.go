package parquet

import (
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/depot/depot/internal/txn"
)

// maxSchemaDepth leaves room for the two elements that a list takes for each level of nesting.
const maxSchemaDepth = 2*txn.MaxDepth + 2

// element is a part of the file's schema.
type element struct {
	*format.SchemaElement
	children []*element
	// leaf is the position of a leaf's chunk in a row group, and -1 for a group.
	leaf int
	// The definition level at which the element is there, and the repetition level at which it repeats.
	defined, repeats int
	// durationUnit is 0 unless the leaf counts a duration.
	durationUnit time.Duration
}

func (e *element) appendLeaves(leaves []*element) []*element {
	if e.leaf >= 0 {
		return append(leaves, e)
	}
	for _, child := range e.children {
		leaves = child.appendLeaves(leaves)
	}
	return leaves
}

func (e *element) repeated() bool { return e.RepetitionType.V == format.Repeated }

func (e *element) converted(t deprecated.ConvertedType) bool {
	return e.ConvertedType.Valid && e.ConvertedType.V == t
}

func annotated[T format.LogicalTypeValue](e *element) bool {
	_, ok := e.LogicalType.Value.(T)
	return ok
}

// parseSchema returns the top-level columns.
func parseSchema(metadata *footer) ([]*element, error) {
	parser := schemaParser{rest: metadata.Schema}
	root, err := parser.parse(0, 0, 0)
	if err != nil {
		return nil, err
	}
	var rows int64
	for i := range metadata.RowGroups {
		group := &metadata.RowGroups[i]
		rows += group.NumRows
		if len(group.Columns) != parser.leaves || group.NumRows < 0 {
			return nil, damaged("a row group does not fit its schema")
		}
	}
	if rows < metadata.NumRows { // some writers leave the total at 0
		return nil, damaged("it has fewer rows than its footer says")
	}
	return root.children, nil
}

type schemaParser struct {
	rest   []format.SchemaElement
	leaves int
}

func (p *schemaParser) parse(depth, defined, repeats int) (*element, error) {
	if len(p.rest) == 0 {
		return nil, damaged("its schema is incomplete")
	}
	if depth > maxSchemaDepth {
		return nil, txn.Errorf(txn.LimitExceeded, "A column has more than %d levels of nesting; flatten it", txn.MaxDepth)
	}
	e := &element{SchemaElement: &p.rest[0], leaf: -1, defined: defined, repeats: repeats}
	p.rest = p.rest[1:]
	if depth > 0 && e.RepetitionType.V != format.Required {
		e.defined++
		if e.repeated() {
			e.repeats++
		}
	}
	if depth > 0 && e.NumChildren.V == 0 && e.Type.Valid {
		e.leaf = p.leaves
		p.leaves++
	}
	for range e.NumChildren.V {
		child, err := p.parse(depth+1, e.defined, e.repeats)
		if err != nil {
			return nil, err
		}
		e.children = append(e.children, child)
	}
	return e, nil
}
