package binding

import (
	"slices"

	"github.com/depot/depot/internal/txn"
)

// Drift is how an action's sources differ from its target.
type Drift struct {
	Policy txn.ExtraColumns
	// Ignored is the first of the columns that filled no field.
	Ignored []string
	// Renames is the properties that some file may have under another name.
	Renames []Rename
}

// Rename is a property that files lack in every row, while they have unknown keys. Only the target can tell whether that clears anything.
type Rename struct {
	Field string
	// Files is their positions, in order. Unknown is the first one's unknown keys.
	Files   []int
	Unknown []string
}

// Ignore notes columns that fill no field, or refuses them.
func (d *Drift) Ignore(columns []string) *txn.Error {
	if d.Policy == txn.FailExtra && len(columns) > 0 {
		return txn.Errorf(txn.UnknownColumn, "The source has columns that fill no property: %s. Add properties for them, name them in columnMapping, "+
			"or set extraColumns to REPORT", List(columns)).InColumn(columns[0])
	}
	d.Ignored = txn.AppendIgnored(d.Ignored, columns)
	return nil
}

// Compare is for a file in which what is absent is null, such as JSON. unknown is its keys that fill no field, and found says which
// fields any of its rows had. It refuses at once a mapped property that looks renamed, and notes the others.
func (d *Drift) Compare(fields Fields, file int, unknown []string, found []bool) *txn.Error {
	if len(unknown) == 0 || d.Policy == txn.IgnoreExtra {
		return nil
	}
	for i, field := range fields {
		if found[i] || !field.Property && !field.InEveryRow {
			continue
		} else if field.Mapped {
			return Renamed(field, field.Mapping(), unknown)
		}
		at := slices.IndexFunc(d.Renames, func(r Rename) bool { return r.Field == field.Name })
		if at < 0 {
			at, d.Renames = len(d.Renames), append(d.Renames, Rename{Field: field.Name, Unknown: slices.Clone(unknown)})
		}
		d.Renames[at].Files = append(d.Renames[at].Files, file)
	}
	return nil
}

// Append adds the drift of files that come after those of d.
func (d *Drift) Append(later Drift) {
	d.Ignored = txn.AppendIgnored(d.Ignored, later.Ignored)
	for _, rename := range later.Renames {
		at := slices.IndexFunc(d.Renames, func(r Rename) bool { return r.Field == rename.Field })
		if at < 0 {
			d.Renames = append(d.Renames, rename)
		} else {
			d.Renames[at].Files = append(d.Renames[at].Files, rename.Files...)
		}
	}
}

// Renamed is the error for a field whose source no row has, beside unknown keys. why says what makes that matter.
func Renamed(field Field, why string, unknown []string) *txn.Error {
	return txn.Errorf(txn.ColumnNotFound, "Column not found in source: no row has %s, %s. The source has %s instead. "+
		"If the key was renamed, set %s; if it is meant to be null, set extraColumns to IGNORE", txn.Quote(field.Source), why, List(unknown), field.Option()).InColumn(field.Name)
}
