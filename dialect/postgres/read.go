package postgres

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// Read implements dialect.Engine.
func (e *Engine) Read(ctx context.Context, input *planner.Input, orderBy ...int) value.Rows {
	return func(yield func(*value.Row) error) error {
		return e.transact(ctx, func(ctx context.Context, s *session) error {
			opening := s.openingInUTC("read " + input.Relation.String())
			opening.Queue("SET TRANSACTION READ ONLY")
			if err := s.send(ctx, opening); err != nil {
				return classify(err)
			}
			return s.read(ctx, input, orderBy)(yield)
		})
	}
}

// Snapshot implements dialect.Snapshotter.
func (e *Engine) Snapshot(ctx context.Context, inputs []*planner.Input, shared string, use func(dialect.Snapshot) error) error {
	var useErr error
	err := e.transact(ctx, func(ctx context.Context, s *session) error {
		relations := sqlgen.Each(inputs, func(input *planner.Input) string { return sqlgen.From(syntaxFor(input), input.Relation) })
		snapshot := dialect.Snapshot{Read: func(input *planner.Input, orderBy ...int) value.Rows { return s.read(ctx, input, orderBy) }}
		if err := s.send(ctx, s.opening("read")); err != nil {
			return classify(err)
		}
		if _, err := s.beginSnapshot(ctx, snapshotSpec{relations: relations, shared: shared}); err != nil {
			return classify(err)
		}
		var batch pgx.Batch
		batch.Queue("SET TRANSACTION READ ONLY")
		batch.Queue("SELECT pg_export_snapshot(), " + useUTC).QueryRow(func(row pgx.Row) error { return row.Scan(&snapshot.ID, nil) })
		if err := s.send(ctx, &batch); err != nil {
			return classify(err)
		}
		// The error may be another database's, and so must say nothing about this one's connections.
		useErr = use(snapshot)
		if ctx.Err() != nil {
			return useErr
		}
		return nil
	})
	return cmp.Or(err, useErr)
}

func syntaxFor(input *planner.Input) syntax { return syntax{dataset: input.Relation.Schema.Dataset} }

func (s *session) read(ctx context.Context, input *planner.Input, orderBy []int) value.Rows {
	return func(yield func(*value.Row) error) error {
		return s.stream(ctx, sqlgen.Sorted(syntaxFor(input), input, orderBy), input, &value.Row{}, yield)
	}
}

// fetch streams a cursor that the block opened. The server holds each FETCH whole, so it asks for a part at a time.
func (s *session) fetch(ctx context.Context, cursor string, input *planner.Input) value.Rows {
	const part = 10_000
	return func(yield func(*value.Row) error) error {
		var row value.Row
		for before := int64(-part); row.Line-before == part; {
			before = row.Line
			if err := s.stream(ctx, fmt.Sprintf("FETCH %d FROM %s", part, cursor), input, &row, yield); err != nil {
				return err
			}
		}
		return nil
	}
}

// stream runs a statement that gives the columns of sqlgen.Select, and counts its rows on from row.Line.
func (s *session) stream(ctx context.Context, sql string, input *planner.Input, row *value.Row, yield func(*value.Row) error) error {
	formats := make([]int16, len(input.Fields)+1, len(input.Fields)+2)
	if input.YieldsFaults {
		formats = append(formats, pgx.TextFormatCode)
	}
	for i, field := range input.Fields {
		if kind := field.Type.Kind; kind == value.Date || kind == value.Datetime || kind == value.Binary {
			formats[i] = pgx.BinaryFormatCode
		}
	}
	row.Values = make([]value.Value, len(input.Fields))
	ctx, abandon := context.WithCancel(ctx)
	done := s.waiting()
	result := s.conn.Conn().PgConn().ExecParams(ctx, sql, nil, nil, nil, formats)
	defer func() {
		abandon() // or Close would read all of the rows that are left
		_, _ = result.Close()
		done()
	}()
	for result.NextRow() {
		done()
		row.Line++
		err := decodeRow(input, result.Values(), row)
		if err == nil {
			err = yield(row)
		}
		done = s.waiting()
		if err != nil {
			return err
		}
	}
	_, err := result.Close()
	return classify(s.interrupted(ctx, err))
}

func decodeRow(input *planner.Input, columns [][]byte, row *value.Row) (err error) {
	castFailure, source := -1, []byte(nil)
	for i := range input.Fields {
		var ok bool
		row.Values[i], ok = decode(input.Fields[i].Type, columns[i])
		if !ok {
			row.Values[i], castFailure = value.Value{State: value.Null}, i
		}
	}
	if reported := columns[len(input.Fields)]; reported != nil {
		castFailure, _ = strconv.Atoi(string(reported))
		source = columns[len(columns)-1]
	}
	row.Fault = nil
	if castFailure >= 0 {
		row.Fault, err = sqlgen.RelationFault(input, castFailure, row, source)
	}
	return err
}

func decode(t value.Type, column []byte) (v value.Value, ok bool) {
	v.State = value.Present
	switch {
	case column == nil:
		return value.Value{State: value.Null}, true
	case t.Kind == value.Binary:
		v.Bytes = column
		return v, true
	case t.Kind == value.Date:
		v.Int, ok = fromWire(t.Kind, int64(int32(binary.BigEndian.Uint32(column))))
		return v, ok
	case t.Kind == value.Datetime:
		v.Int, ok = fromWire(t.Kind, int64(binary.BigEndian.Uint64(column)))
		return v, ok
	}
	v, err := value.FromText(t, column)
	return v, err == nil
}
