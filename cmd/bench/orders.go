package main

import (
	"bufio"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

const columnList = "id, customer_id, status, quantity, total_price, placed_at, gift, note"

var columns = []value.Column{
	{Name: "id", Type: value.Of(value.String)},
	{Name: "customerId", Type: value.Of(value.String)},
	{Name: "status", Type: value.Of(value.String)},
	{Name: "quantity", Type: value.Of(value.Integer)},
	{Name: "totalPrice", Type: value.Type{Kind: value.Decimal, Precision: 18, Scale: 2}},
	{Name: "placedAt", Type: value.Of(value.Datetime)},
	{Name: "gift", Type: value.Of(value.Boolean)},
	{Name: "note", Type: value.Of(value.String)},
}

// orders is the rows numbered from first up to end. Their ids are in no order.
type orders struct {
	first, end int
	// One row in changeEvery has its quantity raised by change.
	changeEvery, change int
}

func (o orders) each(yield func(*value.Row) error) error {
	text := func(format string, args ...any) value.Value {
		return value.Value{State: value.Present, Bytes: fmt.Appendf(nil, format, args...)}
	}
	number := func(n int64) value.Value { return value.Value{State: value.Present, Int: n} }
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := o.first; i < o.end; i++ {
		r := int64(rand.NewPCG(1, uint64(i)).Uint64() >> 24)
		quantity := r % 100
		if o.change > 0 && i%o.changeEvery == 0 {
			quantity += int64(o.change)
		}
		if err := yield(&value.Row{Values: []value.Value{
			text("o%010d", uint32(i)*2654435761), text("c%d", r%50000), text("%s", [...]string{"new", "paid", "sent"}[r%3]), number(quantity),
			text("%d.%02d", r%9973, r%100), number(start.Add(time.Duration(r%400000) * time.Minute).UnixMicro()), number(r % 11 / 10),
			text("%sx", strings.Repeat("lorem ipsum dolor ", int(r%4))),
		}}); err != nil {
			return err
		}
	}
	return nil
}

func (o orders) write(to io.Writer, as txn.Format) error {
	writer, err := format.NewWriter(to, as, columns, txn.ExportOptions{})
	if err != nil {
		return err
	}
	return errors.Join(o.each(writer.Write), writer.Close())
}

func (o orders) save(path string, as txn.Format) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	return errors.Join(o.write(buffered, as), buffered.Flush(), file.Sync(), file.Close())
}

// digest is the number of rows and the sum of a hash of each, as bench.checkRows asks the database for them.
func (o orders) digest() string {
	var sum uint64
	var line []byte
	_ = o.each(func(row *value.Row) error {
		line = line[:0]
		for i, v := range row.Values {
			line = append(value.AppendText(line, columns[i].Type, v), ',')
		}
		hash := md5.Sum(line[:len(line)-1])
		sum += uint64(binary.BigEndian.Uint32(hash[:]))
		return nil
	})
	return fmt.Sprintf("%d|%d", o.end-o.first, sum)
}
