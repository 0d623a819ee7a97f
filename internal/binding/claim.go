package binding

import "github.com/depot/depot/internal/txn"

// Claim is the column that fills a field in one header or one row, and any other that matches as well.
type Claim struct {
	column, rival    []byte
	taken, preferred bool
}

// Offer reports whether the column now holds the claim. It keeps the column's bytes.
func (c *Claim) Offer(column []byte, preferred bool) bool {
	if !c.taken || preferred && !c.preferred {
		c.column, c.rival, c.taken, c.preferred = column, nil, true, preferred
		return true
	}
	if preferred == c.preferred {
		c.rival = column
	}
	return false
}

// Taken reports whether any column was offered.
func (c *Claim) Taken() bool { return c.taken }

// Ambiguous reports whether two columns match equally well.
func (c *Claim) Ambiguous() bool { return c.rival != nil }

// Conflict is the error for an ambiguous claim on the named field.
func (c *Claim) Conflict(field string) *txn.Error {
	return txn.Errorf(txn.InvalidFile, "Two columns, %s and %s, match %s; remove one, or choose one with columnMapping",
		txn.Quote(string(c.column)), txn.Quote(string(c.rival)), field).InColumn(field)
}
