package sqlgen

import (
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// Syntax is the pieces of SQL in which engines differ. Each result can stand as an operand without parentheses.
type Syntax interface {
	// Literal renders a value, or a null, of the type.
	Literal(t value.Type, v value.Value) string
	// Apply renders an arithmetic operator, Round, Trim, Text, DateOf, Now or UUID.
	Apply(n *expr.Node, operands []string) string
	// Dividend widens an exact number, so that its quotient is not rounded to where it would seem to fit a property.
	Dividend(sql string) string
	// AddMicroseconds moves a time.
	AddMicroseconds(time string, n int) string
	// NextValue is the sequence's next number, as text.
	NextValue(sequence catalog.TableName) string
	// Bytewise makes text compare and sort by its bytes.
	Bytewise(text string) string

	// Read turns a column's value into a value of the column's Type. JSON's null becomes SQL's.
	Read(sql string, column planner.Column) string
	// Convert turns a value into another type. It never rounds and never throws: a value that does not fit gives
	// null, and canFail says whether there may be one.
	Convert(sql string, from, to value.Type) (converted string, canFail bool)
	// Store is Convert from the Type of a bound table's column to its native type.
	Store(sql string, table catalog.TableName, column planner.Column) (stored string, canFail bool)
	// Differs is true where two values of the column are not the same, null being a value.
	Differs(a, b string, column planner.Column) string

	// JSONString is text as a JSON string, or JSON's null. Either is text, and never SQL's null.
	JSONString(text string) string
	// JSONText is the text of a structured value.
	JSONText(sql string) string
	// Concatenate is the aggregate that joins texts, in any order. It gives an empty text for no rows.
	Concatenate(text string) string

	// Own names one of the tables that Depot keeps for a dataset.
	Own(dataset *catalog.Dataset, table OwnTable) catalog.TableName
	// CursorPosition is the number that a dataset's cursor holds.
	CursorPosition(dataset *catalog.Dataset, name string) string
	// CommittedRows selects the rows of a schema's history that belong to the commits c that meet the condition.
	// listed says that those commits are expected to list their rows. A row may come twice.
	CommittedRows(schema *catalog.Schema, condition string, listed bool) string

	// Fence ends a subquery whose columns must be worked out once, however often they are used. It may be empty.
	Fence() string
}

// OwnTable is one of Depot's own tables that has the same columns on every engine.
type OwnTable uint8

// The tables.
const (
	Rejects OwnTable = iota
	Commits
	Deletions
)
