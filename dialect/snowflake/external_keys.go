package snowflake

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

// findKeys gives, for each field, the keys under which the files have it. It refuses a file that lacks what it needs.
func (x externalSource) findKeys(ctx context.Context, rows string) (keys [][]string, err error) {
	sql := fmt.Sprintf("SELECT DISTINCT r._file, k.KEY FROM %s AS r, LATERAL FLATTEN(INPUT => r.CELLS) AS k\n"+
		"WHERE k.KEY IS NOT NULL AND r._file <> %d ORDER BY 1, 2", rows, unlisted)
	if x.session == nil {
		x.explained = append(x.explained, sql+";", "-- Depot matches those keys to the properties here. What follows takes them to be rendered alike.")
		return sqlgen.Each(x.Input.Fields, func(f planner.Field) []string { return []string{f.Source} }), nil
	}
	keys = make([][]string, len(x.Input.Fields))
	drift := &binding.Drift{Policy: x.Input.ExtraColumns}
	defer func() { x.job.NoteDrift(x.job.Plan.Steps[x.step], *drift) }()
	var file int
	var names []string
	for cells, err := range x.session.rows(ctx, sql) {
		if err != nil {
			return nil, err
		}
		next, _ := strconv.Atoi(textOf(cells[0]))
		if next != file {
			if err := x.bind(file, names, keys, drift); err != nil {
				return nil, err
			}
			file, names = next, names[:0]
		}
		names = append(names, textOf(cells[1]))
	}
	return keys, x.bind(file, names, keys, drift)
}

// bind adds to keys those of one file's names that match each field.
func (x externalSource) bind(file int, names []string, keys [][]string, drift *binding.Drift) error {
	if len(names) == 0 {
		return nil
	}
	lacks := func(what string) *txn.Error {
		failure := txn.Errorf(txn.ColumnNotFound, "Column not found in source: %s. It has %s. Check that it is the right source, or set columnMapping",
			what, binding.List(names))
		failure.File = x.Input.Files[file]
		return failure
	}
	fields := x.Input.BindingFields()
	matcher := binding.NewMatcher(fields)
	found := make([]bool, len(fields))
	for i, candidates := range matcher.Candidates(names) {
		found[i] = len(candidates) > 0
		keys[i] = slices.Compact(slices.Sorted(slices.Values(append(keys[i], candidates...))))
	}
	unknown := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !matcher.Unknown([]byte(name)) || binding.IndexFolded(x.Input.Unread, name) >= 0
	})
	needsProperty := x.Input.NeedsProperty
	if x.Input.Format == txn.JSON {
		// An absent key is null, so only keys that mean nothing here show that the file is the wrong one.
		needsProperty = len(unknown) > 0
	} else if i := fields.FirstMissing(found); i >= 0 {
		return lacks(txn.Quote(fields[i].Source)).InColumn(fields[i].Name)
	}
	if needsProperty && fields.WantsProperty() && !fields.FoundProperty(found) {
		return lacks("none of the target's properties")
	}
	failure := drift.Ignore(unknown)
	if failure == nil && x.Input.Format == txn.JSON {
		failure = drift.Compare(fields, file, unknown, found)
	}
	if failure == nil {
		return nil
	}
	failure.File = x.Input.Files[file]
	return failure
}
