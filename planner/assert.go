package planner

import (
	"slices"
	"strconv"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// AssertSamples is how many rows a failed check names.
const AssertSamples = 5

// Assert fails the transaction if its input has more than MaxRows rows. The input's fields are those that name a row.
type Assert struct {
	Input   Input
	MaxRows int64

	query string
}

func planAssert(a Action, facts Facts) (*Assert, error) {
	source := a.relation.Schema
	assert := &Assert{MaxRows: a.MaxRows, query: a.Query}
	for _, p := range namingProperties(source) {
		assert.Input.Fields = append(assert.Input.Fields, Field{Name: p.Name, Source: p.Name, Type: p.Type})
	}
	assert.Input.YieldsFaults = true // A row counts, whatever it holds.
	return assert, assert.Input.read(Action{relation: a.relation, remote: a.remote}, source.Dataset, facts)
}

// namingProperties is the key or, without one, what is most like it.
func namingProperties(s *catalog.Schema) []*catalog.Property {
	const few = 3
	if len(s.Key) > 0 {
		return s.Key
	}
	content := s.Content()
	if i := slices.IndexFunc(content, func(p *catalog.Property) bool { return p.Name == catalog.ID }); i >= 0 {
		return content[i : i+1]
	}
	return content[:min(len(content), few)]
}

// tablesRead is the schemas whose tables decide a schema's rows: those under `using`, and those that its SQL mentions.
func tablesRead(s *catalog.Schema) (tables []*catalog.Schema) {
	if s.HasTable() {
		return []*catalog.Schema{s}
	}
	for _, used := range s.Uses {
		tables = append(tables, tablesRead(used)...)
	}
	for _, other := range s.Dataset.Schemas {
		mentions := func(f catalog.Fragment) bool {
			return strings.Contains(strings.ToLower(f.Text), strings.ToLower(other.Table.Name))
		}
		if other.HasTable() && slices.ContainsFunc(s.SQL, mentions) {
			tables = append(tables, other)
		}
	}
	return tables
}

// Check is for rows that pass through the worker.
func (a *Assert) Check(rows value.Rows) error {
	var count int64
	var samples []string
	err := rows(func(row *value.Row) error {
		count++
		if count > AssertSamples {
			return nil
		}
		parts := make([]string, len(row.Values))
		for i, v := range row.Values {
			if v.State == value.Present {
				parts[i] = string(value.AppendText(nil, a.Input.Fields[i].Type, v))
			}
		}
		samples = append(samples, strings.Join(parts, ", "))
		return nil
	})
	if err != nil || count <= a.MaxRows {
		return err
	}
	return a.Failure(count, samples)
}

// Failure is for an input of count rows. Each sample is a row's fields, as text.
func (a *Assert) Failure(count int64, samples []string) *txn.Error {
	source := a.Input.Relation.String()
	if a.query != "" {
		source = "the query " + a.query + " of " + source
	}
	var fields, quoted []string
	for _, field := range a.Input.Fields {
		fields = append(fields, field.Name)
	}
	for _, sample := range slices.Sorted(slices.Values(samples)) {
		quoted = append(quoted, txn.Quote(sample))
	}
	if count > int64(len(samples)) {
		quoted = append(quoted, "...")
	}
	return txn.Errorf(txn.CheckFailed, "The check failed: %s has %s, and maxRows is %d. By %s: %s",
		source, countRows(count), a.MaxRows, strings.Join(fields, ", "), strings.Join(quoted, ", "))
}

func countRows(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return strconv.FormatInt(n, 10) + " rows"
}
