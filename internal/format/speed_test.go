package format_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

var orderColumns = []value.Column{
	{Name: "id", Type: value.Of(value.String)},
	{Name: "customerId", Type: value.Of(value.String)},
	{Name: "status", Type: value.Of(value.String)},
	{Name: "quantity", Type: value.Of(value.Integer)},
	{Name: "totalPrice", Type: value.Type{Kind: value.Decimal, Precision: 18, Scale: 2}},
	{Name: "placedAt", Type: value.Of(value.Datetime)},
	{Name: "gift", Type: value.Of(value.Boolean)},
	{Name: "note", Type: value.Of(value.String)},
}

func text(format string, args ...any) value.Value {
	return value.Value{State: value.Present, Bytes: fmt.Appendf([]byte{}, format, args...)}
}

func whole(n int64) value.Value { return value.Value{State: value.Present, Int: n} }

func orderRows(count int) []value.Row {
	dice := rand.New(rand.NewPCG(1, 1))
	rows := make([]value.Row, count)
	for i := range rows {
		rows[i].Values = []value.Value{
			text("o%010d", dice.Uint32()), text("c%d", dice.IntN(50_000)), text("%s", []string{"new", "paid", "sent"}[i%3]), whole(dice.Int64N(100)),
			text("%d.%02d", dice.IntN(9973), dice.IntN(100)), whole((1_770_000_000 + dice.Int64N(1e7)) * 1e6), whole(dice.Int64N(2)),
			text("%sx", strings.Repeat("lorem ipsum dolor ", dice.IntN(4))),
		}
	}
	return rows
}

func orders(t testing.TB, f txn.Format, count int) []byte {
	var file bytes.Buffer
	write(t, &file, f, orderColumns, txn.ExportOptions{}, orderRows(count))
	return file.Bytes()
}

func discard(*value.Row) error { return nil }

func TestReadingDoesNotAllocateForEachRow(t *testing.T) {
	const count = 20_000
	for _, f := range exportFormats {
		content, reader := orders(t, f, count), newReader(t, yielding(specOf(f, orderColumns)))
		if got := testing.AllocsPerRun(1, func() { must(0, reader.Read(fileOf("f", content), 0, discard)) }); got > count/10 {
			t.Errorf("%s: %v allocations for %d rows", f, got, count)
		}
	}
}

const benchmarkRows = 500_000

func BenchmarkRead(b *testing.B) {
	for _, f := range exportFormats {
		b.Run(string(f), func(b *testing.B) {
			content := orders(b, f, benchmarkRows)
			b.SetBytes(int64(len(content)))
			b.ReportAllocs()
			for b.Loop() {
				must(0, newReader(b, yielding(specOf(f, orderColumns))).Read(fileOf("f", content), 0, discard))
			}
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	rows := orderRows(benchmarkRows)
	for _, f := range exportFormats {
		b.Run(string(f), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				write(b, io.Discard, f, orderColumns, txn.ExportOptions{}, rows)
			}
		})
	}
}

func BenchmarkTenInlineRows(b *testing.B) {
	data := fmt.Appendf(nil, "[%s]", bytes.ReplaceAll(bytes.TrimSpace(orders(b, txn.JSON, 10)), []byte("\n"), []byte(",")))
	spec := specOf(txn.JSON, orderColumns)
	b.ReportAllocs()
	for b.Loop() {
		must(format.ReadInline(spec, data, discard))
	}
}
