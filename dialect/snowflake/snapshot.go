package snowflake

import (
	"fmt"
	"slices"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/planner"
)

// snapshot is several reads as one query. Snowflake shows each statement its own moment, and has nothing stricter.
// The query has a column _part, and then a column for each slot, which is null in the parts that do not use it.
type snapshot struct {
	parts []snapshotPart
	slots []string
}

type snapshotPart struct {
	from string
	// cells is the SQL for each of the slots that the part uses.
	cells map[int]string
}

// slot gives the column for a name. Equal names must have equal types.
func (s *snapshot) slot(name string) int {
	if !slices.Contains(s.slots, name) {
		s.slots = append(s.slots, name)
	}
	return slices.Index(s.slots, name)
}

// part gives the one that reads from. It adds one if there is none.
func (s *snapshot) part(from string) int {
	index := slices.IndexFunc(s.parts, func(p snapshotPart) bool { return p.from == from })
	if index < 0 {
		index, s.parts = len(s.parts), append(s.parts, snapshotPart{from, map[int]string{}})
	}
	return index
}

// add reads the input's relation. It gives what stands for the relation's Source, once the query's rows are in stored.
func (s *snapshot) add(syntax syntax, input *planner.Input, stored string) string {
	part := s.part(sqlgen.Source(syntax, input.Relation))
	columns := []string{"_part"}
	for _, field := range input.Fields {
		if field.From == nil {
			continue
		}
		name := sqlgen.Name(field.From.Name)
		slot := s.slot(sqlgen.From(syntax, input.Relation) + "." + name)
		s.parts[part].cells[slot] = "r." + name
		if column := fmt.Sprintf("C%d AS %s", slot, name); !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
	}
	return fmt.Sprintf("(SELECT %s FROM %s WHERE _part = %d) AS r", strings.Join(columns, ", "), stored, part)
}

// has reports whether the relation has been added.
func (s *snapshot) has(syntax syntax, relation *planner.Relation) bool {
	return slices.ContainsFunc(s.parts, func(p snapshotPart) bool { return p.from == sqlgen.Source(syntax, relation) })
}

// addAsLimit is add for a read of the relation's latest rows, less those that it did not have in the snapshot.
func (s *snapshot) addAsLimit(syntax syntax, input *planner.Input, stored string) string {
	var columns []string
	for _, field := range input.Fields {
		if field.From != nil {
			columns = append(columns, syntax.Read("r."+sqlgen.Name(field.From.Name), *field.From))
		}
	}
	return fmt.Sprintf("(SELECT r.* FROM %s) AS r\n  WHERE HASH(%s) IN (SELECT HASH(%[2]s) FROM %s)",
		sqlgen.Source(syntax, input.Relation), strings.Join(columns, ", "), s.add(syntax, input, stored))
}

func (s *snapshot) sql() string {
	var selects []string
	for number, part := range s.parts {
		cells := []string{fmt.Sprint(number, " AS _part")}
		for slot := range s.slots {
			cell, used := part.cells[slot]
			if !used {
				cell = "NULL"
			}
			cells = append(cells, fmt.Sprintf("%s AS C%d", cell, slot))
		}
		selects = append(selects, "  SELECT "+strings.Join(cells, ", ")+"\n  FROM "+part.from)
	}
	return strings.Join(selects, "\n  UNION ALL\n")
}
