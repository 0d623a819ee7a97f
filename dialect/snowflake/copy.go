package snowflake

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"
	"golang.org/x/sync/errgroup"

	"github.com/depot/depot/internal/format/parquet"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// partBytes is the size of an uploaded file. One is in memory while the one before it is on its way.
const partBytes = 16 << 20

// Without these options, Snowflake would read times as numbers, bytes as text and the text \N as null.
const (
	parquetFormat = "FILE_FORMAT = (TYPE = PARQUET USE_LOGICAL_TYPE = TRUE USE_VECTORIZED_SCANNER = TRUE BINARY_AS_TEXT = FALSE NULL_IF = ())"
	jsonFormat    = "FILE_FORMAT = (TYPE = JSON STRIP_OUTER_ARRAY = TRUE COMPRESSION = AUTO NULL_IF = ())"
	everyRow      = "ON_ERROR = ABORT_STATEMENT FORCE = TRUE"
)

// upload takes one input, as Parquet in parts, to the session's temporary stage and from there to a temporary table.
type upload struct {
	*staging
	ctx     context.Context
	step    int
	columns []value.Column
	// stored is the columns of the files and of the table. JSON travels as text.
	stored []value.Column

	part    *bytes.Buffer
	writer  *parquet.Writer
	row     value.Row
	parts   int
	rows    int64
	sending errgroup.Group
}

// startUpload begins with the rows that have been read so far.
func (st *staging) startUpload(ctx context.Context, step int, columns []value.Column, first []*value.Row) (*upload, error) {
	u := &upload{staging: st, ctx: ctx, step: step, columns: columns}
	for i, column := range columns {
		if column.Type.Kind.Structured() {
			column.Type = value.Of(value.String)
		}
		u.stored = append(u.stored, value.Column{Name: fmt.Sprint("C", i), Type: column.Type})
	}
	u.stored = append(u.stored, value.Column{Name: "_FILE", Type: value.Of(value.Integer)}, value.Column{Name: "_LINE", Type: value.Of(value.Integer)})
	if !st.hasStage {
		st.hasStage = true
		if _, err := st.send(ctx, "CREATE TEMPORARY STAGE "+u.stage()); err != nil {
			return nil, classify(err)
		}
	}
	if st.session == nil {
		st.explained = append(st.explained, "-- Depot uploads the rows as Parquet here.")
		return u, errEnough
	}
	for _, row := range first {
		if err := u.write(row); err != nil {
			return u, err
		}
	}
	return u, nil
}

func (u *upload) stage() string { return own(u.job.Plan.Dataset, partsStage) }

// folder ends in a slash, because a stage's path is a plain prefix.
func (u *upload) folder() string { return strconv.Itoa(u.firstStep+u.step) + "/" }

func (u *upload) write(row *value.Row) error {
	if u.writer == nil {
		u.part = &bytes.Buffer{}
		u.writer = parquet.NewWriter(u.part, u.stored, "")
	}
	u.row.Values = append(append(u.row.Values[:0], row.Values...),
		value.Value{State: value.Present, Int: int64(row.File)}, value.Value{State: value.Present, Int: row.Line})
	u.rows++
	if err := u.writer.Write(&u.row); err != nil || u.writer.Size() < partBytes {
		return err
	}
	return u.flush()
}

// flush starts the part on its way, once the one before it has arrived.
func (u *upload) flush() error {
	if u.writer == nil {
		return nil
	}
	if err := u.writer.Close(); err != nil {
		return err
	}
	if err := u.wait(); err != nil {
		return err
	}
	part, name := u.part, fmt.Sprintf("part-%06d.parquet", u.parts)
	u.writer, u.parts = nil, u.parts+1
	u.sending.Go(func() error {
		_, err := awaitDriver(u.ctx, func() (struct{}, error) {
			return struct{}{}, u.session.conn.UploadStreamWithConfig(u.ctx, "@"+u.stage(), name, part, gosnowflake.UploadStreamConfig{
				DestPrefix: u.folder(), Compression: gosnowflake.CompressionNone, MaxBuffer: gosnowflake.MaxBufferUnbounded,
			})
		})
		return classify(err)
	})
	return nil
}

// wait is safe on a nil upload.
func (u *upload) wait() error {
	if u == nil {
		return nil
	}
	return u.sending.Wait()
}

// finish loads the parts, and gives the query that selects them.
func (u *upload) finish() (string, error) {
	if err := u.flush(); err != nil {
		return "", err
	} else if err := u.wait(); err != nil {
		return "", err
	}
	table := u.table("INPUT", u.step)
	var columns []definition
	var elements []string
	for _, column := range u.stored {
		columns = append(columns, definition{column.Name, columnType(column.Type)})
		elements = append(elements, "$1:"+column.Name+"::"+columnType(column.Type))
	}
	if _, err := u.send(u.ctx, createTemporary(table, columns)); err != nil {
		return "", classify(err)
	}
	// MATCH_BY_COLUMN_NAME would fail on an empty string.
	report, err := u.send(u.ctx, fmt.Sprintf("COPY INTO %s FROM (SELECT %s FROM %s)\n%s\n%s",
		table, strings.Join(elements, ", "), quote("@"+u.stage()+"/"+u.folder()), parquetFormat, everyRow))
	if err != nil {
		return "", classify(err)
	}
	// A COPY that finds no files succeeds, and deleteMissing would take that at its word.
	if loaded := rowsLoaded(report); loaded != u.rows {
		return "", txn.Transient(txn.Unknown, fmt.Errorf("Snowflake loaded %d of the %d rows that were uploaded", loaded, u.rows))
	}
	return selectStaged(u.columns, func(sql string, t value.Type) string {
		if t.Kind.Structured() {
			return fromPlainText(sql, t)
		}
		return sql
	}, table+" AS v"), nil
}

// rowsLoaded sums the report of a COPY, which has a row for each file.
func rowsLoaded(report [][]string) (total int64) {
	const column = 3
	for _, file := range report {
		if len(file) > column {
			rows, _ := strconv.ParseInt(file[column], 10, 64)
			total += rows
		}
	}
	return total
}
