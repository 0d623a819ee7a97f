package migrate

import (
	"fmt"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// Change is one step of a migration.
type Change struct {
	Kind   ChangeKind
	Schema *catalog.Schema
	// Table is the schema's own, or its history.
	Table catalog.TableName
	// Property is the column to add or change. For a column whose property is gone, it has only Column.
	Property *catalog.Property
	// FromTable and From are the table and the column as they are before the migration, under the names that they have then.
	FromTable catalog.TableName
	From      planner.Column
	// FromName is the schema's name then, for RenameSchema.
	FromName string
	// NeedsCheck is true of a change of type that not every value allows.
	NeedsCheck bool
	// Index is the one to make or drop. Stored has, for one to make, each of its columns that is there before the migration.
	Index  Index
	Stored []string
}

// OnHistory reports whether the change is to the history table, where no property is required.
func (c Change) OnHistory() bool { return c.Table != c.Schema.Table }

// ChangeKind is what a Change does.
type ChangeKind uint8

// None of them drops data.
const (
	CreateTable ChangeKind = iota
	// RenameSchema changes the name under which Depot's own tables know the schema.
	RenameSchema
	// RenameTable is for a sequence too.
	RenameTable
	RenameColumn
	// SeedHistory copies to history the current rows and the deletions that it lacks.
	SeedHistory
	// RestoreHistory gives history the values that a property's column kept while the property was removed.
	RestoreHistory
	// NoteGap stores a commit which says that history may have rows that are in no other. A cursor that meets it reads everything.
	NoteGap
	// AddColumn gives existing rows the property's Fill. For a required property with none, it fails if there are rows.
	AddColumn
	ConvertColumn
	// RestrictColumn is to a type that is stored alike, such as an enum with fewer values. It is only a check.
	RestrictColumn
	RelaxColumn
	// RequireColumn fails if the column holds a null.
	RequireColumn
	CreateIndex
	DropIndex
	CreateSequence
	SetIncrement
	DropView
	// PutView creates the view or replaces it.
	PutView
)

// Summary has a line for each change that a user would ask about. Those to history follow the table's, and are left out.
func Summary(changes []Change) (lines []string) {
	for _, c := range changes {
		if text := c.describe(); text != "" && (!c.OnHistory() || c.Kind == SeedHistory) {
			lines = append(lines, c.Schema.Name+": "+text)
		}
	}
	return lines
}

func (c Change) describe() string {
	switch p := c.Property; c.Kind {
	case CreateTable:
		return "create the table"
	case RenameTable:
		return "rename from " + c.FromTable.Name
	case RenameColumn:
		return fmt.Sprintf("rename %s to %s", c.From.Name, p.Column)
	case SeedHistory:
		return "bring history up to date with the table"
	case AddColumn:
		return fmt.Sprintf("add %s (%s)", p.Name, p.Type)
	case ConvertColumn:
		return fmt.Sprintf("convert %s from %s to %s", p.Name, c.From.Type, p.Type)
	case RestrictColumn:
		return fmt.Sprintf("restrict %s to %s", p.Name, p.Type)
	case RelaxColumn:
		return "allow nulls in " + p.Column
	case RequireColumn:
		return "require " + p.Name
	case CreateIndex:
		return "create " + c.Index.String()
	case DropIndex:
		return "drop " + c.Index.String()
	case CreateSequence:
		return "create the sequence"
	case SetIncrement:
		return fmt.Sprint("set the increment to ", c.Schema.Increment)
	case DropView:
		return "drop the view"
	case PutView:
		return "create or replace the view"
	case RenameSchema, RestoreHistory, NoteGap:
	}
	return ""
}

// Index is one that Depot has made, or is to make.
type Index struct {
	// Name is empty until it is made.
	Name    string
	Columns []string
	Unique  bool
	// Unfinished is true if it is being built, or its build has failed.
	Unfinished bool
}

func (i Index) String() string {
	kind := "the index"
	if i.Unique {
		kind = "the unique index"
	}
	return kind + " on (" + strings.Join(i.Columns, ", ") + ")"
}
