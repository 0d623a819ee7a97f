// Package binding decides which column of a source fills which field, and which fields a source may lack.
// Files, Snowflake's stages and tables all use it, so that a name means the same in each.
package binding

import "slices"

// Field is a value that is wanted from each row of a source.
type Field struct {
	Name string
	// Source is the column to look for: Name, or what columnMapping gave. Fields may share one.
	Source string
	// Mapped says that columnMapping gave Source, even if it equals Name.
	Mapped bool
	// Optional lets the source lack the column.
	Optional bool
	// MakesID overrules Optional in a source that lacks the id.
	MakesID bool
	// Property marks one of the target's properties.
	Property bool
	// MarksDeletions says that deletedWhen gave Source, and InEveryRow that rows which do not delete can be expected to have it too.
	MarksDeletions, InEveryRow bool
}

// Option is the one that gave a Mapped field its Source.
func (f Field) Option() string {
	if f.MarksDeletions {
		return "deletedWhen.column"
	}
	return "columnMapping"
}

// Mapping says, for an error, where a Mapped field's Source is from.
func (f Field) Mapping() string {
	if f.MarksDeletions {
		return "which deletedWhen names"
	}
	return "which columnMapping gives for " + f.Name
}

// Fields is all that is wanted from a source. The id, if it is wanted, comes first. In its methods,
// found says which of the fields have a column.
type Fields []Field

// FirstMissing is the first field that needs a column and has none, or -1.
func (fields Fields) FirstMissing(found []bool) int {
	for i, field := range fields {
		if !found[i] && (!field.Optional || field.MakesID && !found[0]) {
			return i
		}
	}
	return -1
}

// WantsProperty reports whether any field is a property.
func (fields Fields) WantsProperty() bool {
	return slices.ContainsFunc(fields, func(f Field) bool { return f.Property })
}

// FoundProperty reports whether any property has a column. A source with none is likely the wrong one.
func (fields Fields) FoundProperty(found []bool) bool {
	for i, field := range fields {
		if field.Property && found[i] {
			return true
		}
	}
	return false
}
