package postgres

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// Read implements dialect.Inspector.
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
		ctx, abandon := context.WithCancel(ctx)
		done := s.waiting()
		result := s.conn.Conn().PgConn().ExecParams(ctx, sqlgen.Sorted(syntaxFor(input), input, orderBy), nil, nil, nil, resultFormats(input))
		done()
		defer func() {
			abandon() // or Close would read all of the rows that are left
			defer s.waiting()()
			_, _ = result.Close()
		}()
		return s.stream(result, input, &value.Row{Values: make([]value.Value, len(input.Fields))}, yield)
	}
}

// An export asks for partRows at a time, and for partsAhead more than the one that it is reading.
const partRows, partsAhead = 1000, 4

// fetch streams a cursor that the block opened. The server holds each FETCH whole, so it asks for a part at a time.
// It asks ahead, so that the server works on the next parts while this one is used.
func (s *session) fetch(ctx context.Context, cursor string, input *planner.Input) value.Rows {
	return func(yield func(*value.Row) error) error {
		ctx, abandon := context.WithCancel(ctx)
		pipeline := s.conn.Conn().PgConn().StartPipeline(ctx)
		defer func() {
			abandon() // or Close would wait for the parts that were asked for
			defer s.waiting()()
			_ = pipeline.Close()
		}()
		sql, formats := fmt.Sprintf("FETCH %d FROM %s", partRows, cursor), resultFormats(input)
		row := value.Row{Values: make([]value.Value, len(input.Fields))}
		for asked, read := 0, 0; row.Line == int64(read*partRows); read++ {
			for ; asked <= read+partsAhead; asked++ {
				pipeline.SendQueryParams(sql, nil, nil, nil, formats)
				pipeline.SendPipelineSync()
			}
			result, err := s.nextResult(pipeline)
			if err != nil {
				return classify(err)
			}
			if err := s.stream(result, input, &row, yield); err != nil {
				return err
			}
		}
		defer s.waiting()()
		return classify(pipeline.Close())
	}
}

// nextResult sends what is queued, and waits for the next statement's rows.
func (s *session) nextResult(pipeline *pgconn.Pipeline) (*pgconn.ResultReader, error) {
	defer s.waiting()()
	if err := pipeline.Flush(); err != nil {
		return nil, err
	}
	reply, err := pipeline.GetResults()
	if _, synced := reply.(*pgconn.PipelineSync); synced {
		reply, err = pipeline.GetResults()
	}
	result, ok := reply.(*pgconn.ResultReader)
	if err == nil && !ok {
		err = fmt.Errorf("the database answered a FETCH with %T", reply)
	}
	return result, err
}

// resultFormats has one for each column of sqlgen.Select.
func resultFormats(input *planner.Input) []int16 {
	formats := make([]int16, len(input.Fields)+1, len(input.Fields)+2)
	if input.YieldsFaults {
		formats = append(formats, pgx.TextFormatCode)
	}
	for i, field := range input.Fields {
		if kind := field.Type.Kind; kind == value.Date || kind == value.Datetime || kind == value.Binary {
			formats[i] = pgx.BinaryFormatCode
		}
	}
	return formats
}

// stream yields the rows of a result that has the columns of sqlgen.Select, and counts them on from row.Line.
func (s *session) stream(result *pgconn.ResultReader, input *planner.Input, row *value.Row, yield func(*value.Row) error) error {
	done := s.waiting()
	for result.NextRow() {
		done()
		row.Line++
		if err := decodeRow(input, result.Values(), row); err != nil {
			return err
		}
		if err := yield(row); err != nil {
			return err
		}
		done = s.waiting()
	}
	defer done()
	_, err := result.Close()
	return classify(err)
}

func decodeRow(input *planner.Input, columns [][]byte, row *value.Row) (err error) {
	castFailure, source := -1, []byte(nil)
	for i := range input.Fields {
		if !decode(&row.Values[i], &input.Fields[i].Type, columns[i]) {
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

// decode runs for every value of an export, and so copies neither the type nor the value.
func decode(v *value.Value, t *value.Type, column []byte) (ok bool) {
	*v = value.Value{State: value.Present}
	switch {
	case column == nil:
		v.State, ok = value.Null, true
	case t.Kind == value.Binary, t.Kind.Textual():
		// Postgres's text holds no NUL, but in SQL_ASCII it may hold any other bytes.
		v.Bytes, ok = column, t.Kind == value.Binary || utf8.Valid(column)
	case t.Kind == value.Date:
		v.Int, ok = fromWire(t.Kind, int64(int32(binary.BigEndian.Uint32(column))))
	case t.Kind == value.Datetime:
		v.Int, ok = fromWire(t.Kind, int64(binary.BigEndian.Uint64(column)))
	case t.Kind == value.Boolean && (string(column) == "t" || string(column) == "f"):
		if column[0] == 't' {
			v.Int = 1
		}
		ok = true
	case t.Kind.Numeric() && v.SetPlainNumber(t, column):
		ok = true
	default:
		var err error
		*v, err = value.FromText(*t, column)
		ok = err == nil
	}
	return ok
}
