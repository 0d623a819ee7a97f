package snowflake_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/snowflaketest"
)

func TestIDFromADecimalHasNoTrailingZeros(t *testing.T) {
	f := deployed(t, snowflaketest.Executor(t), `
p.Price: {id: {expression: amount}, properties: {amount: decimal!}}
p.Whole: {id: {expression: amount}, properties: {amount: {type: {decimal: {precision: 9, scale: 0}}}}}`)
	f.counts(`{operation: UPSERT, target: p.Price, data: [{amount: "1.50"}, {amount: 100}, {amount: 0}, {amount: "-0.05"}]}`, txn.Counts{Inserted: 4})
	f.wantRows("SELECT ID FROM P.PRICE", "-0.05", "0", "1.5", "100")
	f.counts(`{operation: UPSERT, target: p.Whole, data: [{amount: 100}]}`, txn.Counts{Inserted: 1})
	f.wantRows("SELECT ID FROM P.WHOLE", "100")
}

func TestFloatsKeepEveryDigit(t *testing.T) {
	floats := []string{"0", "1.5", "-100", "0.1", "0.30000000000000004", "0.000001", "1e-7", "-1.25e-300", "123456789012345680000", "1e+21", "1.7976931348623157e+308"}
	var rows, want []string
	for i, text := range floats {
		rows, want = append(rows, fmt.Sprintf(`{id: "%d", x: "%s"}`, i, text)), append(want, text)
	}
	f := deployed(t, snowflaketest.Executor(t), `
p.Float: {properties: {x: number}}
p.Text: {properties: {x: string}}
p.Any: {properties: {x: any}}
p.Back: {properties: {x: number}}`)
	all := txn.Counts{Inserted: int64(len(floats))}
	f.counts(`{operation: UPSERT, target: p.Float, data: [`+strings.Join(rows, ", ")+`]}`, all)
	f.counts(`{operation: UPSERT, target: p.Any, source: p.Float}`, all)
	f.counts(`{operation: UPSERT, target: p.Back, source: p.Any}`, all)
	f.counts(`{operation: UPSERT, target: p.Back, source: p.Float}`, txn.Counts{Unchanged: all.Inserted})
	f.counts(`{operation: UPSERT, target: p.Text, source: p.Float}`, all)
	f.counts(`{operation: UPSERT, target: p.Text, source: p.Any}`, txn.Counts{Unchanged: all.Inserted})
	f.wantRows("SELECT X FROM P.TEXT", slices.Sorted(slices.Values(want))...)
}
