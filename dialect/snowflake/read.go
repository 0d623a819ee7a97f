package snowflake

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

const secondsPerDay = 24 * 60 * 60

// Read implements dialect.Inspector.
func (e *Engine) Read(ctx context.Context, input *planner.Input, orderBy ...int) value.Rows {
	return func(yield func(*value.Row) error) error {
		s, err := e.connect(ctx, input.Relation.Schema.Dataset.SQLName, "")
		if err != nil {
			return err
		}
		defer s.close()
		return s.read(ctx, input, sqlgen.Source(syntax{}, input.Relation), orderBy)(yield)
	}
}

// Snapshot implements dialect.Snapshotter. It reads all of the inputs in one query, whose result Snowflake keeps for a day.
// That needs no right to create anything, but another executor cannot share it.
func (e *Engine) Snapshot(ctx context.Context, inputs []*planner.Input, _ string, use func(dialect.Snapshot) error) error {
	s, err := e.connect(ctx, inputs[0].Relation.Schema.Dataset.SQLName, "")
	if err != nil {
		return err
	}
	defer s.close()
	var all snapshot
	for _, input := range inputs {
		all.add(syntax{}, input, "")
	}
	ids := make(chan string, 1)
	for _, err := range s.rows(gosnowflake.WithQueryIDChan(ctx, ids), all.sql()) {
		if err != nil {
			return relationError(inputs[0].Relation.RelationID, err)
		}
		break // The rows are fetched part by part.
	}
	result := "TABLE(RESULT_SCAN(" + quote(<-ids) + "))"
	return use(dialect.Snapshot{Read: func(input *planner.Input, orderBy ...int) value.Rows {
		return s.read(ctx, input, all.add(syntax{}, input, result), orderBy)
	}})
}

func (s *session) read(ctx context.Context, input *planner.Input, source string, orderBy []int) value.Rows {
	cells := sqlgen.Each(input.Fields, func(f planner.Field) string { return forDriver("s."+sqlgen.Name(f.Name), f.Type) })
	cells = append(cells, "s._cast_failure")
	if input.YieldsFaults {
		cells = append(cells, "s._bad_row")
	}
	sql := "SELECT " + strings.Join(cells, ", ") + " FROM (\n" + sqlgen.SelectFrom(syntax{}, input, source) + "\n) AS s" +
		sqlgen.OrderBy(syntax{}, input, orderBy)
	return func(yield func(*value.Row) error) error {
		d := newDecoder(input.Columns())
		for cells, err := range s.rows(ctx, sql) {
			if err != nil {
				return relationError(input.Relation.RelationID, err)
			}
			castFailure, source := d.decode(cells), []byte(nil)
			if reported := cells[len(input.Fields)]; reported != nil {
				castFailure, _ = strconv.Atoi(textOf(reported))
				source = []byte(textOf(cells[len(cells)-1]))
			}
			d.row.Fault = nil
			if castFailure >= 0 {
				d.row.Fault, err = sqlgen.RelationFault(input, castFailure, &d.row, source)
			}
			if err == nil {
				err = yield(&d.row)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// BufferedRows implements dialect.ExportBuffer. It starts from the ledger's row, to tell an export of no rows from one that it cannot see.
func (e *Engine) BufferedRows(ctx context.Context, dataset *catalog.Dataset, entry dialect.Entry, action int, columns []value.Column, orderBy ...int) value.Rows {
	var cells []string
	for i, column := range columns {
		cells = append(cells, forDriver(heldCell(i, column.Type), column.Type))
	}
	sql := fmt.Sprintf("SELECT %s, h.TURN, COUNT(*) OVER ()\nFROM (%s) AS e LEFT JOIN %s AS h ON h.TURN = e.TURN AND h.ACTION = %d\nWHERE e.FOLLOW_UP IS NOT NULL",
		strings.Join(cells, ", "), selectEntries(dataset, quote(entry.Result.ID)), own(dataset, heldTable), action)
	if len(orderBy) > 0 {
		sql += "\nORDER BY " + strings.Join(sqlgen.Each(orderBy, func(i int) string { return heldCell(i, columns[i].Type) }), ", ")
	}
	return func(yield func(*value.Row) error) error {
		s, err := e.connect(ctx, dataset.SQLName, queryTag(entry))
		if err != nil {
			return err
		}
		defer s.close()
		d := newDecoder(columns)
		var held string
		for cells, err := range s.rows(ctx, sql) {
			if err != nil || cells[len(columns)] == nil {
				return ownTableError(dataset, err)
			}
			if held == "" {
				held = textOf(cells[len(columns)+1])
			}
			if castFailure := d.decode(cells); castFailure >= 0 {
				return txn.Errorf(txn.InvalidValue, "A row has a value of %s that no file can carry", columns[castFailure].Name).InColumn(columns[castFailure].Name)
			} else if err := yield(&d.row); err != nil {
				return err
			}
		}
		if d.row.Line == 0 {
			return txn.Transient(txn.Overtaken, errors.New("the export's rows are no longer held, or the session cannot see them yet"))
		} else if sent := strconv.FormatInt(d.row.Line, 10); sent != held {
			return txn.Transient(txn.Unknown, fmt.Errorf("Snowflake sent %s of the export's %s rows", sent, held))
		}
		return nil
	}
}

// forDriver makes text of exact numbers, which the driver could pass through a float, and of JSON, which Snowflake would indent.
func forDriver(sql string, t value.Type) string {
	switch {
	case t.Kind == value.Integer || t.Kind == value.Decimal:
		return "TO_VARCHAR(" + sql + ")"
	case t.Kind.Structured():
		return "TO_JSON(" + sql + ")"
	}
	return sql
}

// decoder turns the driver's rows into Depot's.
type decoder struct {
	columns    []value.Column
	converters []*value.Converter
	row        value.Row
}

func newDecoder(columns []value.Column) *decoder {
	return &decoder{columns: columns, row: value.Row{Values: make([]value.Value, len(columns))},
		converters: sqlgen.Each(columns, func(c value.Column) *value.Converter {
			if c.Type.Kind.Structured() {
				c.Type = value.Of(value.Any) // What a database holds is checked only at its top level.
			}
			return value.NewConverter(c.Type)
		})}
}

// decode fills the next row. It gives the index of a value that does not fit, or -1.
func (d *decoder) decode(cells []driver.Value) (castFailure int) {
	d.row.Line++
	castFailure = -1
	for i, column := range d.columns {
		var err error
		v := value.Value{State: value.Present}
		switch cell := cells[i].(type) {
		case nil:
			v.State = value.Null
		case []byte:
			v.Bytes = cell
		case float64:
			v.Float = cell
		case time.Time:
			v.Int = cell.UnixMicro()
			if column.Type.Kind == value.Date {
				v.Int = cell.Unix() / secondsPerDay
			}
			err = value.CheckYear(column.Type.Kind, v.Int)
		default:
			if text := textOf(cell); column.Type.Kind == value.Number {
				v.Float, err = strconv.ParseFloat(text, 64)
			} else {
				err = d.converters[i].Text(&v, []byte(text))
			}
		}
		if err != nil {
			v, castFailure = value.Value{State: value.Null}, i
		}
		d.row.Values[i] = v
	}
	return castFailure
}
