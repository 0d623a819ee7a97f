package value

import "github.com/depot/depot/internal/txn"

// learned is what a column's earlier values have shown, which later ones must not contradict.
type learned struct {
	dateOrder   txn.DateOrder
	currency    rune
	binaryStyle binaryStyle
	separators  separators
}

// undo is what was learned before the last row that may have added to it.
type undo struct {
	before  learned
	row     int64
	current *int64
}

// FollowRows allows Unlearn. current counts the rows, from 1.
func (c *Converter) FollowRows(current *int64) { c.undo.current = current }

// Unlearn forgets what the current row has shown, so that a bad row has no say in how later ones are read.
func (c *Converter) Unlearn() {
	if c.undo.row == *c.undo.current {
		c.learned = c.undo.before
	}
}

// willLearn must come before a change to what is learned. Rows that teach nothing so cost nothing.
func (c *Converter) willLearn() {
	if c.undo.current != nil && c.undo.row != *c.undo.current {
		c.undo.before, c.undo.row = c.learned, *c.undo.current
	}
}
