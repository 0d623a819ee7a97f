package expr

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Scope is what an expression may name. A bare name is an argument if there is one, else a property;
// this.name is always a property.
type Scope struct {
	Properties map[string]value.Type
	Arguments  map[string]value.Type
}

// An expression past either bound would be slow to compile, here or in the database.
const (
	longestSource = 64 << 10
	mostTerms     = 100_000
)

// Parse reads an expression and checks that it can supply a value of the wanted type.
func Parse(source string, scope Scope, want value.Type) (*Node, error) {
	switch {
	case strings.TrimSpace(source) == "":
		return nil, errors.New("it is empty")
	case len(source) > longestSource:
		return nil, fmt.Errorf("it is longer than %d KiB", longestSource>>10)
	}
	tree, err := parser.Parse(source)
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		return nil, fmt.Errorf("%s, at character %d%s", strings.TrimSuffix(syntax.Message, "."), syntax.From+1, sqlHabit(syntax.Message))
	} else if err != nil {
		return nil, err
	}
	node, err := reader{scope, []rune(source), map[ast.Node]*Node{}}.node(tree.Node)
	if err != nil {
		return nil, err
	}
	if node.spend(mostTerms) < 0 {
		return nil, errors.New("it is too complex: use a view or a query")
	}
	return assign(node, want)
}

var sqlToken = regexp.MustCompile(`(?i)\("(=|>|and|or|not|is|in|like|when)"\)`)

func sqlHabit(message string) string {
	if sqlToken.MatchString(message) {
		return "; this is not SQL: write ==, !=, &&, ||, in [...], x == null and a ? b : c"
	}
	return ""
}

// reader takes from the library's syntax tree the forms that Depot has, and refuses the rest.
type reader struct {
	scope  Scope
	source []rune
	// done is because the library's tree shares b between the halves of a < b < c, which can double at each level.
	done map[ast.Node]*Node
}

func (r reader) node(syntax ast.Node) (node *Node, err error) {
	if r.done[syntax] == nil {
		r.done[syntax], err = r.read(syntax)
	}
	return r.done[syntax], err
}

func (r reader) read(syntax ast.Node) (*Node, error) {
	switch n := syntax.(type) {
	case *ast.NilNode:
		return null(), nil
	case *ast.BoolNode:
		return boolean(n.Value), nil
	case *ast.IntegerNode:
		return integer(int64(n.Value)), nil
	case *ast.FloatNode:
		return r.decimal(n)
	case *ast.StringNode:
		if strings.ContainsRune(n.Value, 0) || !utf8.ValidString(n.Value) {
			return nil, errors.New("text must be valid UTF-8, with no NUL")
		}
		return Constant(value.Of(value.String), value.Value{State: value.Present, Bytes: []byte(n.Value)}), nil
	case *ast.IdentifierNode:
		return r.name(n.Value)
	case *ast.MemberNode:
		owner, name := member(n)
		if owner == "this" {
			return r.property(name)
		}
	case *ast.UnaryNode:
		return r.apply(n.Operator, n.Node)
	case *ast.BinaryNode:
		if n.Operator == "in" {
			return r.in(n)
		}
		return r.apply(n.Operator, n.Left, n.Right)
	case *ast.ConditionalNode:
		return r.apply("?", n.Cond, n.Exp1, n.Exp2)
	case *ast.BuiltinNode:
		return r.apply(n.Name+"()", n.Arguments...)
	case *ast.CallNode:
		return r.apply(n.Callee.String()+"()", n.Arguments...)
	}
	return nil, fmt.Errorf("%s is not something that an expression can do", syntax)
}

func (r reader) apply(operator string, syntax ...ast.Node) (*Node, error) {
	operands := make([]*Node, len(syntax))
	for i, operand := range syntax {
		var err error
		operands[i], err = r.node(operand)
		if err != nil {
			return nil, err
		}
	}
	return typed(operator, operands)
}

func (r reader) in(n *ast.BinaryNode) (*Node, error) {
	list, ok := n.Right.(*ast.ArrayNode)
	if !ok {
		return nil, errors.New("in needs a list, as in status in ['new', 'ready']")
	}
	left, err := r.node(n.Left)
	if err != nil || len(list.Nodes) == 0 {
		return boolean(false), err
	}
	matches := make([]*Node, len(list.Nodes))
	for i, syntax := range list.Nodes {
		item, err := r.node(syntax)
		if err != nil {
			return nil, err
		}
		matches[i], err = equal(left, item)
		if err != nil {
			return nil, err
		}
	}
	return condition(Or, matches...), nil
}

// decimal goes back to the source text, since the library has passed the number through a float.
func (r reader) decimal(n *ast.FloatNode) (*Node, error) {
	text := strings.ReplaceAll(string(r.source[n.Location().From:n.Location().To]), "_", "")
	exact, _, err := apd.NewFromString(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not a number", text)
	}
	return Constant(value.Of(value.Decimal), value.Value{State: value.Present, Bytes: []byte(exact.Text('f'))}), nil
}

func (r reader) name(name string) (*Node, error) {
	if name == "null" {
		return null(), nil
	}
	if t, ok := r.scope.Arguments[name]; ok {
		return &Node{Op: Argument, Name: name, Type: t}, nil
	}
	return r.property(name)
}

func (r reader) property(name string) (*Node, error) {
	if t, ok := r.scope.Properties[name]; ok {
		return Read(name, t), nil
	}
	known := slices.Concat(slices.Sorted(maps.Keys(r.scope.Properties)), slices.Sorted(maps.Keys(r.scope.Arguments)))
	return nil, fmt.Errorf("unknown name %q%s", name, txn.Suggest(name, known))
}

func member(n *ast.MemberNode) (owner, name string) {
	identifier, isIdentifier := n.Node.(*ast.IdentifierNode)
	property, isName := n.Property.(*ast.StringNode)
	if !isIdentifier || !isName {
		return "", ""
	}
	return identifier.Value, property.Value
}

func null() *Node { return Constant(value.Type{}, value.Value{State: value.Null}) }

func integer(n int64) *Node {
	return Constant(value.Of(value.Integer), value.Value{State: value.Present, Int: n})
}

func boolean(truth bool) *Node {
	v := value.Value{State: value.Present}
	if truth {
		v.Int = 1
	}
	return Constant(value.Of(value.Boolean), v)
}
