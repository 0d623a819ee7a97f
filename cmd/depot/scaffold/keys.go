package scaffold

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

const (
	// keySeparator joins the parts of an id.
	keySeparator = "|"
	// Past manyRows only the first maxCandidates unique columns are followed, since each costs memory for every row.
	manyRows      = 10_000
	maxCandidates = 5
)

// chooseKey guesses little: a customer id that happens to be unique here would make later orders replace each other.
func (s *Sample) chooseKey(names []string) error {
	for _, name := range names {
		i := s.find(name)
		if i < 0 {
			return txn.Errorf(txn.ColumnNotFound, "--key names %s, which is not a column%s", txn.Quote(name), txn.Suggest(name, s.columnNames()))
		}
		s.key = append(s.key, i)
	}
	switch id := s.find(catalog.ID); {
	case len(s.key) > 0:
	case id >= 0:
		s.key = []int{id}
	case len(s.columns) > 0 && isIdentifier(s.columns[0].Name):
		s.key = []int{0}
	default:
		s.keyProblem = "no column is named as an id"
	}
	return nil
}

// keyChecker finds out whether the chosen key is unique, and which columns are.
type keyChecker struct {
	*Sample
	seed maphash.Seed
	ids  map[uint64]bool
	text []byte
}

func newKeyChecker(s *Sample) *keyChecker {
	return &keyChecker{Sample: s, seed: maphash.MakeSeed(), ids: map[uint64]bool{}}
}

func (k *keyChecker) see(row *value.Row) {
	if k.keyProblem == "" {
		id := maphash.String(k.seed, k.idOf(row))
		if k.ids[id] {
			k.keyProblem = fmt.Sprintf("line %d repeats an earlier row's %s", row.Line, k.keyNames())
		}
		k.ids[id] = true
	}
	candidates := 0
	for i, column := range k.columns {
		if column.hashes == nil {
			continue
		}
		k.text = k.text[:0]
		if row.Values[i].State == value.Present {
			k.text = value.AppendText(k.text, column.Type, row.Values[i])
		}
		column.hashes[maphash.Bytes(k.seed, k.text)] = struct{}{}
		empty := len(k.text) == 0 || string(k.text) == `""`
		if empty || len(column.hashes) < k.rows || k.rows > manyRows && candidates == maxCandidates {
			column.hashes = nil
		} else {
			candidates++
		}
	}
}

// uniqueColumns could each be the key, in place of the chosen one. Text comes before what may be a count or a time.
func (s *Sample) uniqueColumns() (names []string) {
	var named, texts, others []string
	for i, column := range s.columns {
		t, _ := column.result(s.options)
		switch {
		case column.hashes == nil || s.rows < 2 || slices.Equal(s.key, []int{i}):
		case !slices.Contains([]value.Kind{value.String, value.Integer, value.Date, value.Datetime}, t.Kind):
		case isIdentifier(column.Name):
			named = append(named, column.Name)
		case t.Kind == value.String:
			texts = append(texts, column.Name)
		default:
			others = append(others, column.Name)
		}
	}
	names = slices.Concat(named, texts, others)
	return names[:min(len(names), maxCandidates)]
}

func (s *Sample) idOf(row *value.Row) string {
	parts := make([]string, len(s.key))
	for i, position := range s.key {
		column, v := s.columns[position], row.Values[position]
		if v.State == value.Present {
			parts[i] = strings.Trim(string(value.AppendText(nil, column.Type, v)), `"`)
		}
		if t, _ := column.result(s.options); parts[i] == "" || t.Kind.Structured() || t.Kind == value.Binary {
			s.keyProblem = fmt.Sprintf("line %d has no plain value for %s", row.Line, txn.Quote(column.Name))
		}
	}
	return strings.Join(parts, keySeparator)
}

func (s *Sample) keyNames() string {
	var names []string
	for _, position := range s.key {
		names = append(names, txn.Quote(s.columns[position].Name))
	}
	return strings.Join(names, " and ")
}
