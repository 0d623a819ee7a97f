package expr

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/value"
)

var (
	arithmeticOps = map[string]Op{"+": Add, "-": Subtract, "*": Multiply, "/": Divide, "%": Modulo}
	textOps       = map[string]Op{"lower()": Lower, "upper()": Upper, "trim()": Trim}
)

// typed checks an operator's operands and gives its node.
func typed(operator string, operands []*Node) (*Node, error) {
	switch operator {
	case "+", "-", "*", "/", "%":
		if len(operands) == 1 {
			return arithmetic(operator, integer(0), operands[0])
		}
		return arithmetic(operator, operands[0], operands[1])
	case "==":
		return equal(operands[0], operands[1])
	case "!=":
		same, err := equal(operands[0], operands[1])
		return condition(Not, same), err
	case "<":
		return ordered(Less, operands[0], operands[1])
	case "<=":
		return ordered(LessOrEqual, operands[0], operands[1])
	case ">":
		return ordered(Less, operands[1], operands[0])
	case ">=":
		return ordered(LessOrEqual, operands[1], operands[0])
	case "&&", "and":
		return condition(And, operands...), booleans(operator, operands...)
	case "||", "or":
		return condition(Or, operands...), booleans(operator, operands...)
	case "!", "not":
		return condition(Not, operands...), booleans(operator, operands...)
	case "?":
		then, otherwise, t, err := either(operands[1], operands[2])
		return Apply(If, t, operands[0], then, otherwise), errors.Join(booleans("?:", operands[0]), err)
	case "??":
		first, second, t, err := either(operands[0], operands[1])
		return Apply(Coalesce, t, first, second), err
	case "lower()", "upper()", "trim()":
		if len(operands) != 1 || !operands[0].Type.Kind.Textual() {
			return nil, fmt.Errorf("%s takes one string", operator)
		}
		return Apply(textOps[operator], value.Of(value.String), operands...), nil
	case "round()":
		return round(operands)
	case "sys.now()":
		return Apply(Now, value.Of(value.Datetime)), none(operator, operands)
	case "sys.uuidv4()":
		return Apply(UUID, value.Of(value.String)), none(operator, operands)
	}
	return nil, fmt.Errorf("expressions have no %s; they have + - * / %%, comparisons, && || !, ?:, ??, in, lower(), upper(), trim(), round(), sys.now() and sys.uuidv4()", operator)
}

func condition(op Op, operands ...*Node) *Node {
	return Apply(op, value.Of(value.Boolean), operands...)
}

func none(function string, operands []*Node) error {
	if len(operands) > 0 {
		return fmt.Errorf("%s takes no arguments", function)
	}
	return nil
}

func booleans(operator string, operands ...*Node) error {
	for _, operand := range operands {
		if operand.Type.Kind != value.Boolean {
			return fmt.Errorf("%s needs a boolean, and got %s", operator, describe(operand))
		}
	}
	return nil
}

func arithmetic(operator string, left, right *Node) (*Node, error) {
	if operator == "+" && (left.Type.Kind.Textual() || right.Type.Kind.Textual()) {
		left, leftErr := text(left)
		right, rightErr := text(right)
		return Apply(Concat, value.Of(value.String), left, right), errors.Join(leftErr, rightErr)
	}
	l, r, t, err := unify(left, right)
	if err != nil || !t.Kind.Numeric() || left.Type.Kind.Textual() || right.Type.Kind.Textual() {
		return nil, fmt.Errorf("%s needs numbers, and got %s and %s", operator, describe(left), describe(right))
	}
	if operator == "/" && t.Kind == value.Integer {
		t = value.Of(value.Decimal)
	}
	return Apply(arithmeticOps[operator], value.Of(t.Kind), l, r), nil
}

// mostPlaces leaves room, in Snowflake's 38 digits, for the whole part of any float that has a fraction.
const mostPlaces = 18

func round(operands []*Node) (*Node, error) {
	if len(operands) != 2 || !operands[0].Type.Kind.Numeric() {
		return nil, errors.New("round() takes a number and its places, as in round(price, 2)")
	}
	number, places := operands[0], operands[1]
	switch {
	case places.Op != Literal || places.Type.Kind != value.Integer || places.Value.Int > mostPlaces:
		return nil, fmt.Errorf("the places of round() must be written out, from 0 to %d", mostPlaces)
	case number.Type.Kind == value.Integer:
		return number, nil
	}
	return Apply(Round, value.Of(number.Type.Kind), number, places), nil
}

func equal(left, right *Node) (*Node, error) {
	switch {
	case right.untyped():
		return condition(IsNull, left), nil
	case left.untyped():
		return condition(IsNull, right), nil
	}
	left, right, _, err := comparands(left, right)
	return condition(Equal, left, right), err
}

func ordered(op Op, left, right *Node) (*Node, error) {
	left, right, t, err := comparands(left, right)
	if err == nil && (t.Kind == 0 || t.Kind == value.Boolean || t.Kind == value.Binary || t.Kind.Structured()) {
		err = fmt.Errorf("%s has no order", describe(left))
	}
	return condition(op, left, right), err
}

func text(n *Node) (*Node, error) {
	kind := n.Type.Kind
	switch {
	case kind.Textual():
		return n, nil
	case n.untyped():
		return adapt(n, value.Of(value.String))
	case kind == value.Binary || kind.Structured():
		return nil, fmt.Errorf("%s cannot be used as text", describe(n))
	}
	return Apply(Text, value.Of(value.String), n), nil
}

// comparands refuses `status == status`, whose writer meant the property by one of them, and would match every row.
func comparands(left, right *Node) (l, r *Node, t value.Type, err error) {
	if left.Op == Argument && right.Op == Argument && left.Name == right.Name {
		return left, right, t, fmt.Errorf("the argument %s is compared with itself: write this.%s for the property", left.Name, left.Name)
	}
	return unify(left, right)
}

// either is unify for a choice, in which text beside an enum need not be one of its values.
func either(left, right *Node) (l, r *Node, t value.Type, err error) {
	if left.Type.Kind.Textual() && right.Type.Kind.Textual() {
		return left, right, value.Of(value.String), nil
	}
	return unify(left, right)
}

// unify finds the one type in which two operands are compared or chosen between.
func unify(left, right *Node) (l, r *Node, t value.Type, err error) {
	l, err = adapt(left, right.Type)
	if err != nil {
		return
	}
	r, err = adapt(right, left.Type)
	if err != nil {
		return
	}
	a, b := l.Type.Kind, r.Type.Kind
	switch {
	case a.Textual() && b.Textual():
		t = value.Of(value.String)
	case a == value.Number && b.Numeric(), b == value.Number && a.Numeric():
		t = value.Of(value.Number)
	case a == value.Decimal && b.Numeric(), b == value.Decimal && a.Numeric():
		t = value.Of(value.Decimal)
	case a == value.Date && b == value.Datetime, a == value.Datetime && b == value.Date:
		t = value.Of(value.Datetime)
	case l.Type.String() == r.Type.String():
		t = l.Type
	default:
		err = fmt.Errorf("%s and %s do not go together", describe(left), describe(right))
	}
	return
}

// adapt gives a literal the type that its place calls for, where the language has no literal of that type.
func adapt(n *Node, to value.Type) (*Node, error) {
	switch {
	case n.untyped():
		return Constant(to, value.Value{State: value.Null}), nil
	case n.Op != Literal || n.Type.Kind != value.String || n.Value.State != value.Present:
		return n, nil
	case to.Kind != value.Enum && to.Kind != value.Date && to.Kind != value.Datetime:
		return n, nil
	}
	quoted, err := jsontext.AppendQuote(nil, n.Value.Bytes)
	if err != nil {
		return nil, err
	}
	v, err := value.FromJSON(to, quoted)
	return Constant(to, v), err
}

// assign checks that n can supply a property of the wanted type. Whether a number fits is left to each row.
func assign(n *Node, want value.Type) (*Node, error) {
	n, err := adapt(n, want)
	if err != nil {
		return nil, err
	}
	got := n.Type.Kind
	switch {
	case want.Kind.Textual():
		return text(n)
	case got == value.Datetime && want.Kind == value.Date:
		return Apply(DateOf, want, n), nil
	case want.Kind == value.Any, got.Numeric() && want.Kind.Numeric(), got == value.Date && want.Kind == value.Datetime,
		n.Type.String() == want.String():
		return n, nil
	}
	return nil, fmt.Errorf("it gives %s where %s is needed", describe(n), want)
}

func describe(n *Node) string {
	if n.untyped() {
		return "null"
	}
	return n.Type.String()
}
