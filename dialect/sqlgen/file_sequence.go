package sqlgen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// inSequence reports whether the input's files count one after another, as planner.Write.Applied describes.
func (w Writer) inSequence() bool { return w.Applied != nil }

// pendingFiles is the numbers of the files that are yet to be applied.
func (w Writer) pendingFiles() (files []int) {
	for file, applied := range w.Applied {
		if !applied {
			files = append(files, file)
		}
	}
	return files
}

// isPending is true where file is the number of one that is yet to be applied. Those are the few, so it lists them.
func (w Writer) isPending(file string) string {
	pending := w.pendingFiles()
	if len(pending) == 0 {
		return "FALSE"
	}
	return "(" + file + " IN (" + strings.Join(Each(pending, strconv.Itoa), ", ") + "))"
}

// rankedInSequence ranks each key's rows within their file. The rows of applied files serve only to outrank others,
// and go no further. The rest gain:
//
//	_first_file, _last_file  the first file that has the key, and the one that decides it
//	_sets                    in a partial write, a digit for each field: 1 where the row gives it and no later file's row that counts does
func (w Writer) rankedInSequence() []CTE {
	ofKey := "OVER (PARTITION BY " + w.sameRows() + ")"
	last := "MAX(c._file) " + ofKey
	if w.DeleteMissing != nil {
		last = strconv.Itoa(len(w.Applied) - 1) // It decides the keys that it lacks, too.
	}
	numbered := fmt.Sprintf("(SELECT c.*, ROW_NUMBER() OVER (PARTITION BY %s, c._file ORDER BY %s) AS _rank FROM _computed AS c)", w.sameRows(), w.rankOrder())
	columns := []string{"c.*", "MIN(c._file) " + ofKey + " AS _first_file", last + " AS _last_file"}
	if w.Partial {
		digits := slices.Repeat([]string{"'0'"}, len(w.Input.Fields))
		for _, a := range w.Values {
			digits[w.fieldIndex(a.Property.Name)] = fmt.Sprintf("CASE WHEN MAX(CASE WHEN c._rank = 1 AND %s THEN c._file END) %s = c._file THEN '1' ELSE '0' END", w.gives("c", a), ofKey)
		}
		columns = append(columns, joinEvenly(digits)+" AS _sets")
	}
	return []CTE{
		{Name: "_sequenced", SQL: selectList(columns) + "\n  FROM " + numbered + " AS c"},
		{Name: "_ranked", SQL: "  SELECT * FROM _sequenced AS c WHERE " + w.isPending("c._file")},
	}
}

// sets is true where a partial write's source row s gives the column, and no later file does.
func (w Writer) sets(a planner.Assignment) string {
	if !w.inSequence() {
		return w.gives("s", a)
	}
	return fmt.Sprintf("SUBSTR(s._sets, %d, 1) = '1'", w.fieldIndex(a.Property.Name)+1)
}

// writtenValue is that of the source row s, or null if a later file gives one.
func (w Writer) writtenValue(a planner.Assignment) string {
	if !w.inSequence() || !w.Partial {
		return "s." + Name(a.Column.Name)
	}
	return fmt.Sprintf("CASE WHEN %s THEN s.%s END", w.sets(a), Name(a.Column.Name))
}

// missingFromLastFile is missingFrom for a sequence. If the last file was applied, it has deleted what it lacks.
func (w Writer) missingFromLastFile(source string) string {
	if w.Applied[len(w.Applied)-1] {
		return w.table() + " AS t WHERE FALSE"
	}
	return w.missingFrom("(SELECT * FROM " + source + " WHERE _file = _last_file)")
}

// laterJoin goes in the FROM clause of a query that uses planner.FromLater.
func (w Writer) laterJoin() string {
	if w.Later == nil {
		return ""
	}
	transactions := Each(w.Later, func(id string) string { return textLiteral(w.Syntax, id) })
	return fmt.Sprintf("\n  LEFT JOIN %s AS later ON later.%s = t.%[2]s AND later.%s = t.%[3]s AND later.%s IN (%s)", Table(*w.Target.Schema.History),
		w.system(catalog.ID), w.system(catalog.Version), w.system(catalog.Transaction), strings.Join(transactions, ", "))
}
