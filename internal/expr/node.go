// Package expr turns the expressions of a package into typed trees. A dialect renders them as SQL.
package expr

import (
	"slices"

	"github.com/depot/depot/internal/value"
)

// Op is what a Node does with its operands.
type Op uint8

// Conditions are never null: null equals only null, is neither below nor above anything, and counts as false.
const (
	Literal  Op = iota // Value
	Property           // Name, of the row
	Argument           // Name, until Bind replaces it
	Add
	Subtract
	Multiply
	Divide
	Modulo
	Round // a number, and a literal for its places; half away from zero
	Concat
	IsNull
	Equal
	Less
	LessOrEqual
	And
	Or
	Not
	If // condition, then, else
	Coalesce
	Lower
	Upper
	Trim
	Text     // its operand in its type's canonical text
	DateOf   // the day of a datetime, in UTC
	NonEmpty // null for the empty string
	Now
	UUID
)

// Node is an expression whose type is known.
type Node struct {
	Op Op
	// Type has no Kind only for a null that nothing has given a type.
	Type     value.Type
	Name     string
	Value    value.Value
	Operands []*Node
}

// Apply is the node that applies op to the operands.
func Apply(op Op, result value.Type, operands ...*Node) *Node {
	return &Node{Op: op, Type: result, Operands: operands}
}

// Read is the node that reads a property of the row.
func Read(name string, t value.Type) *Node { return &Node{Op: Property, Name: name, Type: t} }

// Constant is the node of a literal.
func Constant(t value.Type, v value.Value) *Node { return &Node{Op: Literal, Type: t, Value: v} }

// Reads reports whether the expression reads the named property. A nil expression reads nothing.
func (n *Node) Reads(name string) bool {
	return n.has(func(n *Node) bool { return n.Op == Property && n.Name == name })
}

// ReadsRow reports whether the expression reads any property.
func (n *Node) ReadsRow() bool {
	return n.has(func(n *Node) bool { return n.Op == Property })
}

// Divides reports whether the expression has a division or a remainder.
func (n *Node) Divides() bool {
	return n.has(func(n *Node) bool { return n.Op == Divide || n.Op == Modulo })
}

// IsRandom reports whether the expression may give another value each time.
func (n *Node) IsRandom() bool {
	return n.has(func(n *Node) bool { return n.Op == UUID })
}

// Needs reports whether the expression is sure to be null where the named property is.
func (n *Node) Needs(name string) bool {
	if n == nil {
		return false
	}
	switch n.Op {
	case Property:
		return n.Name == name
	case IsNull, Equal, Less, LessOrEqual, And, Or, Not, If, Coalesce:
		return false
	case Literal, Argument, Add, Subtract, Multiply, Divide, Modulo, Round, Concat, Lower, Upper, Trim, Text, DateOf, NonEmpty, Now, UUID:
		// These are null if any operand is.
	}
	return slices.ContainsFunc(n.Operands, func(o *Node) bool { return o.Needs(name) })
}

func (n *Node) has(match func(*Node) bool) bool {
	return n != nil && (match(n) || slices.ContainsFunc(n.Operands, func(o *Node) bool { return o.has(match) }))
}

// Bind is a copy of the expression with literals in place of its arguments.
func (n *Node) Bind(arguments map[string]*Node) *Node {
	if n.Op == Argument {
		return arguments[n.Name]
	}
	bound := *n
	bound.Operands = make([]*Node, len(n.Operands))
	for i, operand := range n.Operands {
		bound.Operands[i] = operand.Bind(arguments)
	}
	return &bound
}

// copiesToRound is how often Snowflake's SQL repeats a float to round it.
const copiesToRound = 9

// spend takes the expression's terms from a budget, and stops once that is below zero.
// A comparison's operands count twice, as the SQL repeats them to test for null.
func (n *Node) spend(budget int) int {
	budget--
	for _, operand := range n.Operands {
		if budget < 0 {
			break
		}
		left := operand.spend(budget)
		if n.Op == Equal || n.Op == Less || n.Op == LessOrEqual {
			left = max(-1, 2*left-budget)
		} else if n.Op == Round && n.Type.Kind == value.Number {
			left = max(-1, budget-copiesToRound*(budget-left))
		}
		budget = left
	}
	return budget
}

func (n *Node) untyped() bool { return n.Type.Kind == 0 }
