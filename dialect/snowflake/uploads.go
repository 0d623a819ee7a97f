package snowflake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

var uploadColumns = func() []value.Column {
	kinds := map[string]value.Kind{"size": value.Integer, "modified": value.Datetime, "event_time": value.Datetime}
	return sqlgen.Each(strings.Split(sqlgen.UploadColumns, ", "), func(name string) value.Column {
		return value.Column{Name: strings.ToUpper(name), Type: value.Of(cmp.Or(kinds[name], value.String))}
	})
}()

func createUploads(dataset *catalog.Dataset) string {
	columns := sqlgen.Each(uploadColumns, func(c value.Column) string { return c.Name + " " + columnType(c.Type) })
	return "CREATE TABLE IF NOT EXISTS " + own(dataset, uploadsTable) + " (\n  " + strings.Join(columns, ",\n  ") + "\n)"
}

func fromUploads(dataset *catalog.Dataset, query dialect.UploadQuery) string {
	return " FROM " + own(dataset, uploadsTable) + " WHERE " + sqlgen.UploadCondition(syntax{}, query, quote, false)
}

// Uploads implements dialect.Ledger.
func (e *Engine) Uploads(ctx context.Context, dataset *catalog.Dataset, query dialect.UploadQuery) ([]dialect.Upload, error) {
	cells := sqlgen.Each(uploadColumns, func(c value.Column) string { return asText(c.Name, c.Type.Kind) })
	rows, err := e.briefly(ctx, dataset, "SELECT "+strings.Join(cells, ", ")+fromUploads(dataset, query)+sqlgen.UploadLimit(query))
	uploads := make([]dialect.Upload, len(rows))
	for i, row := range rows {
		size, sizeErr := strconv.ParseInt(row[4], 10, 64)
		modified, timeErr := time.Parse(time.RFC3339Nano, row[5])
		if err := errors.Join(sizeErr, timeErr); err != nil {
			return nil, dialect.Unreadable(err)
		}
		eventTime, _ := time.Parse(time.RFC3339Nano, row[7]) // A null gives the zero time.
		uploads[i] = dialect.Upload{
			Feed: row[0], Key: row[1], ETag: row[2], Version: row[3], Size: size, Modified: modified,
			Sequencer: row[6], EventTime: eventTime, Transaction: row[8], Status: txn.Status(row[9]),
		}
	}
	return uploads, err
}

// bindUploads gives the statement that stores the entry's uploads, or nothing if it has none.
func (b *boundRows) bindUploads(ctx context.Context, dataset *catalog.Dataset, entry dialect.Entry) (string, error) {
	if len(entry.Uploads) == 0 {
		return "", nil
	}
	uploads, err := b.addAll(ctx, uploadColumns, sqlgen.Each(entry.Uploads, func(u dialect.Upload) *value.Row {
		return &value.Row{Values: []value.Value{
			textValue(u.Feed), textValue(u.Key), textValue(u.ETag), textValue(u.Version), {State: value.Present, Int: u.Size}, timeValue(u.Modified),
			textValue(u.Sequencer), timeValue(u.EventTime), textValue(entry.Result.ID), textValue(string(entry.Result.Status)),
		}}
	}))
	return fmt.Sprintf("INSERT INTO %s (%s)\nSELECT %[2]s FROM (\n%[3]s\n) AS u;\n", own(dataset, uploadsTable), sqlgen.UploadColumns, uploads), err
}

func textValue(s string) value.Value { return value.Value{State: value.Present, Bytes: []byte(s)} }

// timeValue is null for the zero time.
func timeValue(t time.Time) value.Value {
	if t.IsZero() {
		return value.Value{State: value.Null}
	}
	return value.Value{State: value.Present, Int: t.UnixMicro()}
}
