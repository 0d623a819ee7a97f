package yamldoc

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

const deepest = 500

// translator writes a YAML syntax tree as JSON, noting each value's line on the way.
type translator struct {
	json    bytes.Buffer
	out     *jsontext.Encoder
	anchors map[string]ast.Node
	expand  func(string) (string, error)
	// originals holds TRUE and NULL as they were written, by where they end in the JSON, for a field that wants text.
	originals map[int64]string
	// budget is the work that is left, in bytes. Aliases can make a small file expand without end.
	budget int
}

func newTranslator(fileSize int, expand func(string) (string, error)) *translator {
	t := &translator{anchors: map[string]ast.Node{}, expand: expand, originals: map[int64]string{}, budget: 16<<20 + 256*fileSize}
	t.out = jsontext.NewEncoder(&t.json)
	return t
}

func (t *translator) spend(size int, at Place) error {
	const bookkeeping = 32
	t.budget -= bookkeeping + len(at.pointer) + size
	if t.budget < 0 || t.out.StackDepth() > deepest {
		return at.Errorf("the file is nested too deeply, or its aliases expand to too much")
	}
	return nil
}

func (t *translator) value(node ast.Node, at Place) error {
	node, err := t.resolve(node, at)
	if err != nil {
		return err
	}
	switch n := node.(type) {
	case *ast.MappingNode:
		return t.mapping(n, at)
	case *ast.SequenceNode:
		return t.sequence(n, at)
	case *ast.NullNode:
		return t.keyword(jsontext.Null, n, at)
	case *ast.BoolNode:
		return t.keyword(jsontext.Bool(n.Value), n, at)
	case *ast.LiteralNode:
		return t.text(sourceText(n), at)
	case *ast.StringNode:
		// To the parser, a number too large for 64 bits is text.
		if n.Token.Type != token.StringType {
			return t.text(sourceText(n), at)
		}
	case *ast.TagNode:
		return t.tagged(n, at)
	}
	// A number keeps its digits. What JSON cannot write as a number, such as 007, is text.
	digits := jsontext.Value(sourceText(node))
	if digits.Kind() == '0' && digits.IsValid() {
		return t.out.WriteValue(digits)
	}
	return t.text(sourceText(node), at)
}

func sourceText(scalar ast.Node) string {
	if block, ok := scalar.(*ast.LiteralNode); ok {
		return block.Value.Value
	}
	return scalar.GetToken().Value
}

func (t *translator) keyword(meaning jsontext.Token, node ast.Node, at Place) error {
	err := t.write(meaning, at)
	written := sourceText(node)
	if written != strings.ToLower(written) {
		t.originals[t.out.OutputOffset()] = written
	}
	return err
}

// tagged refuses tags other than YAML's own, or `expression: ! archived` would lose its ! and mean the opposite.
func (t *translator) tagged(n *ast.TagNode, at Place) error {
	if !strings.HasPrefix(n.Start.Value, "!!") {
		return at.Errorf("YAML takes a value that starts with ! for a tag: put it in quotes")
	}
	inner, err := t.resolve(n.Value, at)
	if err != nil {
		return err
	}
	_, isScalar := inner.(ast.ScalarNode)
	if isScalar && n.Start.Value == "!!str" {
		return t.text(sourceText(inner), at)
	}
	return t.value(inner, at)
}

// resolve gives the node that an anchor or an alias stands for.
func (t *translator) resolve(node ast.Node, at Place) (ast.Node, error) {
	for node != nil {
		if err := t.spend(len(sourceText(node)), at); err != nil {
			return nil, err
		}
		switch n := node.(type) {
		case *ast.AnchorNode:
			t.anchors[sourceText(n.Name)], node = n.Value, n.Value
		case *ast.AliasNode:
			node = t.anchors[sourceText(n.Value)]
			if node == nil {
				return nil, at.Errorf("no anchor is named %q; text that starts with * needs quotes", sourceText(n.Value))
			}
		case *ast.MappingKeyNode:
			node = n.Value
		default:
			return node, nil
		}
	}
	return nil, at.Errorf("a value is missing")
}

func (t *translator) key(member *ast.MappingValueNode, at Place) (string, error) {
	key, err := t.resolve(member.Key, at)
	if tag, tagged := key.(*ast.TagNode); tagged {
		key, err = t.resolve(tag.Value, at)
	}
	if err != nil {
		return "", err
	}
	if _, isScalar := key.(ast.ScalarNode); !isScalar {
		return "", &Error{at.file, lineOf(member.Key), "a key must be plain text"}
	}
	return sourceText(key), nil
}

func (t *translator) mapping(n *ast.MappingNode, at Place) error {
	if err := t.write(jsontext.BeginObject, at); err != nil {
		return err
	}
	if err := t.members(n, at, map[string]bool{}, nil); err != nil {
		return err
	}
	return t.write(jsontext.EndObject, at)
}

// members writes a mapping's own members, then those that `<<` merges in and that it does not override.
func (t *translator) members(n *ast.MappingNode, at Place, written map[string]bool, within []*ast.MappingNode) error {
	var merged []ast.Node
	for _, member := range n.Values {
		if member.Key.IsMergeKey() {
			if list, ok := member.Value.(*ast.SequenceNode); ok {
				merged = append(merged, list.Values...)
			} else {
				merged = append(merged, member.Value)
			}
			continue
		}
		name, err := t.key(member, at)
		if err != nil {
			return err
		}
		if written[name] && within == nil {
			return &Error{at.file, lineOf(member.Key), fmt.Sprintf("the key %q is already defined", name)}
		} else if written[name] {
			continue
		}
		written[name] = true
		inner := at.Key(name)
		at.lines[inner.pointer] = lineOf(member.Key)
		if err := t.write(jsontext.String(name), inner); err != nil {
			return err
		}
		if err := t.value(member.Value, inner); err != nil {
			return err
		}
	}
	for _, node := range merged {
		node, err := t.resolve(node, at)
		if err != nil {
			return err
		}
		other, ok := node.(*ast.MappingNode)
		if !ok || len(within) > deepest || slices.Contains(within, other) {
			return at.Errorf("<< needs another mapping")
		}
		if err := t.members(other, at, written, append(within, n)); err != nil {
			return err
		}
	}
	return nil
}

func (t *translator) sequence(n *ast.SequenceNode, at Place) error {
	if err := t.write(jsontext.BeginArray, at); err != nil {
		return err
	}
	for i, item := range n.Values {
		inner := at.Index(i)
		at.lines[inner.pointer] = lineOf(item)
		if err := t.value(item, inner); err != nil {
			return err
		}
	}
	return t.write(jsontext.EndArray, at)
}

func (t *translator) text(text string, at Place) error {
	if t.expand != nil {
		var err error
		text, err = t.expand(text)
		if err != nil {
			return at.Errorf("%v", err)
		}
	}
	return t.write(jsontext.String(text), at)
}

func (t *translator) write(next jsontext.Token, at Place) error {
	if err := t.out.WriteToken(next); err != nil {
		return at.Errorf("the text is not valid UTF-8")
	}
	return nil
}
