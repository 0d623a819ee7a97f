package format_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/test/seed"
)

func useCores(t testing.TB, cores int) {
	before := runtime.GOMAXPROCS(cores)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

// readFolder reads files as the runner does. inMemory says whether the file at an index can be decoded ahead.
func readFolder(reader *format.Reader, files [][]byte, inMemory func(int) bool, yield func(*value.Row) error) error {
	open := func(i int) format.File { return fileOf(fmt.Sprintf("kennel=k%d/%d", i%2, i), files[i]) }
	for i := range files {
		reader.DecodeAhead(i, func(n int) (format.File, bool) {
			if i+n >= len(files) || !inMemory(i+n) {
				return nil, false
			}
			return open(i + n), true
		})
		if err := reader.Read(open(i), i, yield); err != nil {
			return err
		}
	}
	return nil
}

func always(int) bool { return true }

func never(int) bool { return false }

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

// randomDogs is a file that may have unknown or missing columns, bad values, a large row, compression and damage.
func randomDogs(t testing.TB, dice *rand.Rand, f txn.Format) []byte {
	names := []string{"id", "name", pick(dice, "age", "age", "age", "years"), "weight"}
	for range pick(dice, 0, 0, 1, 12) {
		if name := fmt.Sprint("extra", dice.IntN(40)); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	columns := make([]value.Column, len(names))
	for i, name := range names {
		columns[i] = value.Column{Name: name, Type: value.Of(value.String)}
	}
	rows := make([]value.Row, pick(dice, 0, 1, 3, 40, 300))
	padding := pick(dice, 0, 0, 0, 2000)
	for i := range rows {
		for range columns {
			rows[i].Values = append(rows[i].Values, pick(dice, text("%d", dice.IntN(9)), text("%d", -dice.IntN(999)), value.Value{State: value.Null}))
		}
		rows[i].Values[0], rows[i].Values[1] = text("d%d", i), text("%s", strings.Repeat("n", padding))
	}
	if len(rows) > 0 {
		switch row := pick(dice, rows...); dice.IntN(25) {
		case 0, 1, 2:
			row.Values[2] = text("old")
		case 3:
			row.Values[1] = text("%s", strings.Repeat("x", pick(dice, 300<<10, 3<<20)))
		}
	}
	var file bytes.Buffer
	write(t, &file, f, columns, txn.ExportOptions{Compression: pick(dice, txn.Uncompressed, txn.Gzip, txn.Zstd)}, rows)
	if dice.IntN(30) == 0 {
		file.Truncate(dice.IntN(file.Len() + 1))
	}
	return file.Bytes()
}

// observe is all that a consumer sees of a folder, if it fails at the row with the number failAt.
func observe(reader *format.Reader, files [][]byte, inMemory func(int) bool, failAt int) (seen []string) {
	defer reader.Close()
	err := readFolder(reader, files, inMemory, func(row *value.Row) error {
		line := fmt.Appendf(nil, "%d:%d", row.File, row.Line)
		for _, v := range row.Values {
			line = fmt.Appendf(line, "|%d %d %g %s", v.State, v.Int, v.Float, v.Bytes)
		}
		if row.Fault != nil {
			line = fmt.Appendf(line, " %#v %s %t", *row.Fault.Error, row.Fault.Row, row.Fault.HasID)
		}
		if seen = append(seen, string(line)); len(seen) == failAt {
			return errors.New("the consumer failed")
		}
		return nil
	})
	return append(seen, fmt.Sprintf("%#v", err), fmt.Sprintf("%+v", reader.Drift()))
}

func TestDecodingAheadChangesNothing(t *testing.T) {
	useCores(t, 8)
	for round := range uint64(60) {
		dice := seed.Rand(t, round)
		spec := dogs(pick(dice, txn.JSON, txn.CSV, txn.Parquet), property("weight", value.Number), property("kennel", value.String))
		spec.Fields[2].Optional, spec.YieldFaults = true, dice.IntN(3) > 0
		spec.ExtraColumns = pick(dice, "", "", "", txn.IgnoreExtra, txn.FailExtra)
		files := make([][]byte, 1+dice.IntN(9))
		for i := range files {
			files[i] = randomDogs(t, dice, spec.Format)
		}
		failAt := pick(dice, 0, 0, 1+dice.IntN(300))
		want := observe(newReader(t, spec), files, never, failAt)
		var loads sync.WaitGroup
		for load := range 2 { // which compete for the decoders
			reader, late := newReader(t, spec), dice.IntN(12)
			loads.Go(func() {
				got := observe(reader, files, func(i int) bool { return i != late }, failAt)
				for i := range min(len(got), len(want)) {
					if got[i] != want[i] {
						t.Errorf("round %d, load %d, %s: got %.300s, want %.300s", round, load, spec.Format, got[i], want[i])
						return
					}
				}
			})
		}
		loads.Wait()
		if busy := format.BusyDecoders(); busy != 0 {
			t.Fatalf("round %d left %d decoders busy", round, busy)
		}
	}
}

func compressedOrders(t testing.TB, f txn.Format, compression txn.Compression, rows []value.Row) []byte {
	var file bytes.Buffer
	write(t, &file, f, orderColumns, txn.ExportOptions{Compression: compression}, rows)
	return file.Bytes()
}

func TestDecodersFollowTheCores(t *testing.T) {
	for _, f := range []txn.Format{txn.JSON, txn.CSV, txn.Parquet} {
		files := slices.Repeat([][]byte{compressedOrders(t, f, txn.Zstd, orderRows(3000))}, 6)
		for cores, want := range map[int]int{2: 0, 3: 2, 64: 4} {
			useCores(t, cores)
			reader, most := newReader(t, specOf(f, orderColumns)), 0
			must(0, readFolder(reader, files, always, func(*value.Row) error {
				most = max(most, format.BusyDecoders())
				return nil
			}))
			if most != want || reader.GaveUp() {
				t.Errorf("%s on %d cores: %d decoders, gave up: %t", f, cores, most, reader.GaveUp())
			}
			reader.Close()
		}
	}
}

func TestDecodersLeaveLargeRowsToTheReader(t *testing.T) {
	useCores(t, 8)
	rows := orderRows(1)
	rows[0].Values[7] = text("%s", strings.Repeat("x", 15<<20))
	for _, f := range []txn.Format{txn.JSON, txn.CSV, txn.Parquet} {
		content, reader := compressedOrders(t, f, txn.Gzip, rows), newReader(t, specOf(f, orderColumns))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		reader.DecodeAhead(0, func(n int) (format.File, bool) { return fileOf("f", content), n == 1 })
		reader.Close()
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated >= uint64(len(rows[0].Values[7].Bytes)) {
			t.Errorf("%s: a decoder allocated %d MiB", f, allocated>>20)
		}
	}
}

// BenchmarkReadFolder shows what cores bring when it is run under different values of GOMAXPROCS.
func BenchmarkReadFolder(b *testing.B) {
	for _, f := range []txn.Format{txn.JSON, txn.CSV, txn.Parquet} {
		files := slices.Repeat([][]byte{compressedOrders(b, f, txn.Gzip, orderRows(10_000))}, 20)
		b.Run(string(f), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				reader := newReader(b, specOf(f, orderColumns))
				must(0, readFolder(reader, files, always, discard))
				reader.Close()
			}
		})
	}
}

func TestDecodersHoldLittleWhateverTheNumberOfLoads(t *testing.T) {
	useCores(t, 64)
	rows := orderRows(1)
	rows[0].Values[7] = text("%s", strings.Repeat("x", 50<<10))
	content := compressedOrders(t, txn.CSV, txn.Gzip, slices.Repeat(rows, 600)) // 30 MiB of rows
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // The second empties the pools.
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	for range 8 {
		reader := newReader(t, specOf(txn.CSV, orderColumns))
		t.Cleanup(reader.Close)
		reader.DecodeAhead(0, func(int) (format.File, bool) { return fileOf("f", content), true })
		for !reader.DecodersWait() {
			runtime.Gosched()
		}
	}
	if held := heap() - before; held < 16<<20 || held > 40<<20 {
		t.Errorf("the decoders hold %d MiB", held>>20)
	}
}
