package parquet

import (
	"github.com/depot/depot/internal/format/typed"
	"github.com/depot/depot/internal/value"
)

// adoptValues gives a map the node of its values. In a struct each key has a type of its own, and so needs its own node.
func (n *node) adoptValues(e *element, target *value.Type, shared *scanState) error {
	if target.Kind != value.Struct {
		return n.adopt(newNode(e, typed.ElementOf(target), shared))
	}
	if err := n.adopt(newNode(e, typed.Dropped(), shared)); err != nil {
		return err
	}
	n.members = map[string]*node{}
	for _, field := range target.Fields {
		member, err := newNode(e, typed.MemberOf(target, field.Name), shared)
		if err != nil {
			return err
		}
		member.readFrom(n.children[1].leaves)
		n.members[string(value.AppendFoldedName(nil, []byte(field.Name)))] = member
	}
	return nil
}

// readFrom makes n take its values from the leaves of another node of the same element.
func (n *node) readFrom(leaves []*column) {
	n.leaves = leaves
	for _, child := range n.children {
		count := len(child.leaves)
		child.readFrom(leaves[:count])
		leaves = leaves[count:]
	}
	for _, member := range n.members {
		member.readFrom(n.children[1].leaves)
	}
}
