package dialect

import (
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// Unreadable keeps a row that cannot be encoded or decoded from passing for an outage. It is nil for nil.
func Unreadable(err error) error {
	if err != nil {
		return txn.Errorf(txn.Internal, "One of Depot's own rows in the database cannot be read or written: %v", err)
	}
	return nil
}

// RunsUserSQL reports whether reading the relation, which may be nil, runs SQL from a package.
func RunsUserSQL(r *planner.Relation) bool {
	return r != nil && r.Schema != nil && (r.IsQuery() || r.Schema.Kind == catalog.View)
}
