package binding

import (
	"slices"

	"github.com/depot/depot/internal/value"
)

// Matcher finds the fields that a file's column fills. It is not safe for concurrent use.
type Matcher struct {
	fields   Fields
	byFolded map[string][]int
	folded   []byte
}

// Match is a field that a column can fill.
type Match struct {
	Field int
	// Preferred means that columnMapping names the column exactly, so it wins over others that match.
	Preferred bool
}

// NewMatcher makes a Matcher.
func NewMatcher(fields Fields) *Matcher {
	m := &Matcher{fields: fields, byFolded: make(map[string][]int, len(fields))}
	for i := range fields {
		folded := Fold(fields[i].Source)
		m.byFolded[folded] = append(m.byFolded[folded], i)
	}
	return m
}

// AppendMatches appends the fields that a column fills. Where fields fold alike, as line1 and line_1 do,
// a column that has exactly the name of one fills no other.
func (m *Matcher) AppendMatches(dst []Match, column []byte) []Match {
	m.folded = value.AppendFoldedName(m.folded[:0], column)
	candidates := m.byFolded[string(m.folded)]
	exact := func(i int) bool { return m.fields[i].Source == string(column) }
	claimed := slices.ContainsFunc(candidates, func(i int) bool { return exact(i) && !m.fields[i].Mapped })
	isMapped := slices.ContainsFunc(candidates, func(i int) bool { return exact(i) && m.fields[i].Mapped })
	for _, i := range candidates {
		mapped := m.fields[i].Mapped
		if m.fields[i].IsAboutFile() && !exact(i) {
			continue // A column named file folds as _file does.
		}
		if exact(i) || mapped && !isMapped || !mapped && !claimed {
			dst = append(dst, Match{Field: i, Preferred: mapped && exact(i)})
		}
	}
	return dst
}

// Unknown reports whether a column fills no field, and is not one that Depot itself exports.
func (m *Matcher) Unknown(column []byte) bool {
	return m.FillsNone(column) && !isSystem(string(m.folded))
}

// FillsNone reports whether a column fills no field.
func (m *Matcher) FillsNone(column []byte) bool {
	m.folded = value.AppendFoldedName(m.folded[:0], column)
	return len(m.byFolded[string(m.folded)]) == 0
}

// IsSystemColumn reports whether a column is one that Depot itself exports.
func IsSystemColumn(name string) bool { return isSystem(Fold(name)) }

func isSystem(folded string) bool {
	return folded == "id" || folded == "version" || folded == "created" || folded == "updated" || folded == value.DeletedMarker
}

// Candidates gives, for each field, the columns that match it equally well. It is for a caller that
// sees the keys of many rows at once, and so cannot tell yet whether two of them conflict.
func (m *Matcher) Candidates(columns []string) [][]string {
	candidates, preferred := make([][]string, len(m.fields)), make([]bool, len(m.fields))
	for _, column := range columns {
		for _, match := range m.AppendMatches(nil, []byte(column)) {
			i := match.Field
			if match.Preferred {
				candidates[i], preferred[i] = []string{column}, true
			} else if !preferred[i] {
				candidates[i] = append(candidates[i], column)
			}
		}
	}
	return candidates
}
