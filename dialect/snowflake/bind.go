package snowflake

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/value"
)

// bindBytes is about the most that one statement binds. Snowflake advises 1 MB for a statement with its values.
const bindBytes = 256 << 10

// boundRows takes small inputs to a temporary table as a bound value. So they stay out of the query's text, which the
// account's history keeps for a year and Snowflake compiles slowly.
//
// Each row is a JSON array: its input's number, its file, its line, and its values as text.
type boundRows struct {
	*statements
	table string

	pending []byte
	inputs  int
	created bool
}

// add gives the input's number. Its rows are in the table after the next flush.
func (b *boundRows) add(ctx context.Context, columns []value.Column, rows []*value.Row) (input int, err error) {
	b.inputs++
	for _, row := range rows {
		b.pending = fmt.Appendf(b.pending, ",[%d,%d,%d", b.inputs, row.File, row.Line)
		for i, v := range row.Values {
			b.pending = append(b.pending, ',')
			if v.State != value.Present {
				b.pending = append(b.pending, "null"...)
				continue
			}
			b.pending, err = jsontext.AppendQuote(b.pending, plainText(columns[i].Type, v))
			if err != nil {
				return 0, err
			}
		}
		b.pending = append(b.pending, ']')
	}
	if len(b.pending) >= bindBytes {
		err = b.flush(ctx)
	}
	return b.inputs, err
}

// addAll binds any number of rows of up to about a kilobyte each, and gives a query of them.
func (b *boundRows) addAll(ctx context.Context, columns []value.Column, rows []*value.Row) (string, error) {
	const perInput = 200
	var inputs []int
	for some := range slices.Chunk(rows, perInput) {
		input, err := b.add(ctx, columns, some)
		if err != nil {
			return "", err
		}
		inputs = append(inputs, input)
	}
	return b.selectInputs(columns, inputs...), nil
}

// selectInputs selects the rows of inputs that have the columns.
func (b *boundRows) selectInputs(columns []value.Column, inputs ...int) string {
	const firstValue = 3
	numbers := strings.Join(sqlgen.Each(inputs, strconv.Itoa), ", ")
	from := "(SELECT " + cast("GET(CELLS, 0)", "INTEGER") + " AS _input, " + cast("GET(CELLS, 1)", "INTEGER") + " AS _file, " + cast("GET(CELLS, 2)", "INTEGER") + " AS _line"
	for i := range columns {
		from += fmt.Sprintf(",\n      %s AS C%d", cast(fmt.Sprintf("STRIP_NULL_VALUE(GET(CELLS, %d))", firstValue+i), "VARCHAR"), i)
	}
	// The IFF keeps a cast from meeting another input's text, whatever order Snowflake filters in.
	return selectStaged(columns, func(sql string, t value.Type) string {
		return fromPlainText("IFF(v._input IN ("+numbers+"), "+sql+", NULL)", t)
	}, from+"\n    FROM "+b.table+") AS v WHERE v._input IN ("+numbers+")")
}

func (b *boundRows) flush(ctx context.Context) error {
	if len(b.pending) == 0 {
		return nil
	}
	const rows = "SELECT f.VALUE AS CELLS FROM TABLE(FLATTEN(INPUT => PARSE_JSON(?))) AS f"
	sql := "INSERT INTO " + b.table + " " + rows
	if !b.created {
		sql = "CREATE TEMPORARY TABLE " + b.table + " AS " + rows
	}
	_, err := b.send(ctx, sql, "["+string(b.pending[1:])+"]")
	b.pending, b.created = nil, true
	return err
}
