package parquet

import (
	"cmp"
	"errors"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/depot/depot/internal/format/typed"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

type shape uint8

const (
	leafShape shape = iota
	groupShape
	listShape
	mapShape
)

// node is a value as JSON will have it, without the wrappers that Parquet puts around lists and maps.
type node struct {
	shape    shape
	key      []byte // in its group, quoted
	defined  int    // the definition level below which it is null
	entry    *element
	children []*node // a group's members, a list's element, or a map's key and value
	leaves   []*column
	logical  logical    // of a leaf
	target   value.Kind // what a leaf is to become
	// members reads the values of a map that is to become a struct, by folded key.
	members map[string]*node
}

var anyType = value.Of(value.Any)

// newNode makes the node of a column or of a group's member.
func newNode(e *element, target *value.Type, shared *scanState) (*node, error) {
	if !e.repeated() {
		return newSingleNode(e, target, shared)
	}
	list := &node{shape: listShape, entry: e} // the oldest form of a list, which cannot be null
	return list, list.adopt(newSingleNode(e, typed.ElementOf(target), shared))
}

// newSingleNode makes the node of one occurrence of e.
func newSingleNode(e *element, target *value.Type, shared *scanState) (n *node, err error) {
	n = &node{defined: e.defined}
	wraps := len(e.children) == 1 && e.children[0].repeated()
	switch {
	case e.leaf >= 0:
		n.leaves, n.target = []*column{{element: e, shared: shared}}, target.Kind
		n.logical, err = logicalOf(e, target.Kind, shared.zoneGiven)
	case len(e.children) == 0 || annotated[*format.VariantType](e):
		err = unsupported("holds %s as a VARIANT or an empty group, which cannot be read; write it as JSON text", txn.Quote(e.Name))
	case wraps && (annotated[*format.ListType](e) || e.converted(deprecated.List)):
		n.shape, n.entry = listShape, e.children[0]
		if inner := n.entry.children; len(inner) == 1 && !inner[0].repeated() && n.entry.Name != "array" && n.entry.Name != e.Name+"_tuple" {
			return n, n.adopt(newNode(inner[0], typed.ElementOf(target), shared))
		}
		err = n.adopt(newSingleNode(n.entry, typed.ElementOf(target), shared))
	case wraps && (annotated[*format.MapType](e) || e.converted(deprecated.Map) || e.converted(deprecated.MapKeyValue)):
		n.shape, n.entry = mapShape, e.children[0]
		pair := n.entry.children
		if len(pair) == 0 || len(pair) > 2 || pair[0].leaf < 0 || pair[0].repeated() {
			return nil, unsupported("has a map, %s, whose keys are not plain values; write it as a list", txn.Quote(e.Name))
		}
		err = n.adopt(newNode(pair[0], &anyType, shared))
		if err == nil && len(pair) == 2 {
			err = n.adoptValues(pair[1], target, shared)
		}
	default:
		n.shape = groupShape
		for _, child := range e.children {
			if err := n.adopt(newNode(child, typed.MemberOf(target, child.Name), shared)); err != nil {
				return nil, err
			}
			n.children[len(n.children)-1].key = value.AppendJSON(nil, value.String, present([]byte(child.Name)))
		}
	}
	return n, err
}

func (n *node) adopt(child *node, err error) error {
	if err == nil {
		n.children, n.leaves = append(n.children, child), append(n.leaves, child.leaves...)
	}
	return err
}

// tree reads one wanted column, a row at a time.
type tree struct {
	root *node
	json []byte
	room int
	leaf value.Value
	key  []byte // folded
	err  error  // the first value of this row that cannot be given
}

func (t *tree) read(cell *Cell, room int) error {
	if n := t.root; n.shape == leafShape {
		raw, there, err := n.leaves[0].take()
		cell.Kind, cell.Value.State, cell.Value.Bytes, cell.Err = n.logical.kind, value.Null, nil, nil
		if there {
			cell.Value.State, cell.Err = value.Present, n.logical.decode(&cell.Value, raw)
		}
		return err
	}
	for _, leaf := range t.root.leaves {
		if err := leaf.peek(); err != nil {
			return err
		}
		if leaf.repetition != 0 {
			return damaged("the parts of a nested column do not line up")
		}
	}
	t.json, t.room, t.err = t.json[:0], room, nil
	err := t.append(t.root)
	*cell = Cell{Kind: value.Any, Value: present(t.json), Err: t.err}
	return err
}

// append adds the next value of n. The levels of any one of its leaves tell its outline.
func (t *tree) append(n *node) error {
	lead := n.leaves[0]
	if err := lead.peek(); err != nil {
		return err
	}
	switch {
	case len(t.json) > t.room:
		return rowTooLarge()
	case lead.definition < n.defined:
		return t.appendEmpty(n, "null")
	case n.shape == leafShape:
		return t.appendLeaf(n, false)
	case n.shape == groupShape:
		return t.appendGroup(n)
	case n.shape == listShape:
		return t.appendEntries(n, "[]")
	default:
		return t.appendEntries(n, "{}")
	}
}

// appendEmpty adds a value for which each leaf has only a placeholder.
func (t *tree) appendEmpty(n *node, text string) error {
	t.json = append(t.json, text...)
	for _, leaf := range n.leaves {
		if _, there, err := leaf.take(); err != nil {
			return err
		} else if there {
			return damaged("the parts of a nested column do not line up")
		}
	}
	return nil
}

func (t *tree) appendGroup(n *node) error {
	before := byte('{')
	for _, child := range n.children {
		t.json, before = append(append(append(t.json, before), child.key...), ':'), ','
		if err := t.append(child); err != nil {
			return err
		}
	}
	t.json = append(t.json, '}')
	return nil
}

func (t *tree) appendEntries(n *node, brackets string) error {
	lead := n.leaves[0]
	if lead.definition < n.entry.defined {
		return t.appendEmpty(n, brackets)
	}
	for before := brackets[0]; ; before = ',' {
		t.json = append(t.json, before)
		if err := t.appendEntry(n); err != nil {
			return err
		}
		if lead.exhausted() {
			break
		}
		if err := lead.peek(); err != nil {
			return err
		}
		if lead.repetition < n.entry.repeats {
			break
		}
	}
	t.json = append(t.json, brackets[1])
	return nil
}

func (t *tree) appendEntry(n *node) error {
	if n.shape == listShape {
		return t.append(n.children[0])
	}
	if err := t.appendLeaf(n.children[0], true); err != nil {
		return err
	}
	t.json = append(t.json, ':')
	if n.members != nil {
		t.key = value.AppendFoldedName(t.key[:0], t.leaf.Bytes)
		if member := n.members[string(t.key)]; member != nil {
			return t.append(member)
		}
	}
	if len(n.children) == 2 {
		return t.append(n.children[1])
	}
	t.json = append(t.json, "null"...)
	return nil
}

var errNullKey = errors.New("a map has a null key")

func (t *tree) appendLeaf(n *node, asKey bool) error {
	raw, there, err := n.leaves[0].take()
	if err != nil {
		return err
	}
	if len(t.json)+len(raw) > t.room {
		return rowTooLarge()
	}
	kind, v := n.logical.kind, &t.leaf
	*v = present(nil)
	if !there {
		err = errNullKey
	} else {
		err = n.logical.decode(v, raw)
	}
	if err == nil {
		kind, err = n.logical.nestedKind(v.Bytes)
	}
	if err != nil {
		t.err = cmp.Or(t.err, err)
		return nil // the text is of no use now
	}
	if asKey && kind != value.String {
		kind, *v = value.String, present(value.AppendText(nil, value.Of(kind), *v))
	}
	t.json = typed.AppendNested(t.json, kind, *v, n.target)
	return nil
}

// nestedKind is the kind as which a value goes into JSON.
func (l *logical) nestedKind(bytes []byte) (value.Kind, error) {
	switch {
	case l.kind == value.Any:
		_, err := value.FromJSON(anyType, bytes)
		return l.kind, err
	case l.kind != value.Binary || l.wantsBytes:
		return l.kind, nil
	case !utf8.Valid(bytes):
		return l.kind, typed.ErrNotText
	default:
		return value.String, nil
	}
}
