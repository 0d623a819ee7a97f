package format_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return out.String()
}

func zstded(text string) string {
	return string(must(zstd.NewWriter(nil)).EncodeAll([]byte(text), nil))
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
	return must(unicode.UTF16(order, bom).NewEncoder().String(text))
}

func TestCompression(t *testing.T) {
	const first, second, both = "id,name,age\n1,a,", "1\n2,b,2\n", "2:1|a|1 3:2|b|2"
	expectFiles(t, dogs(txn.CSV),
		gzipped(first)+gzipped(second), both,
		zstded(first)+zstded(second), both,
		"\x50\x2a\x4d\x18\x01\x00\x00\x00x"+zstded(first+second), both,
		gzipped(""), "",
		gzipped(gzipped(first)), "INVALID_FILE@0/ compressed twice",
		"PK\x03\x04...", "INVALID_FILE@0/ Excel workbook",
	)
	for f, text := range map[txn.Format]string{txn.CSV: first + second, txn.JSON: "{\"id\":1}\n"} {
		for _, whole := range []string{gzipped(text), zstded(text)} {
			for size := 4; size < len(whole); size++ {
				if got := read(t, dogs(f), fileOf("f", whole[:size])); !strings.HasPrefix(got, "INVALID_FILE") {
					t.Errorf("%s cut to %d of %d bytes: got %q", f, size, len(whole), got)
				}
			}
		}
	}
}

func TestEncodings(t *testing.T) {
	const text, rows = "id,name,age\n1,🐶\uFFFD,2\n", "2:1|🐶\uFFFD|2"
	little := utf16(unicode.LittleEndian, unicode.UseBOM, text)
	expectFiles(t, dogs(txn.CSV),
		"\uFEFF"+text, rows,
		little, rows,
		gzipped(utf16(unicode.BigEndian, unicode.UseBOM, text)), rows,
		utf16(unicode.LittleEndian, unicode.UseBOM, "id,name,age\n1,a,2\n")+"\x3d\xd8,\x00,\x00", "INVALID_FILE@3/ encoding",
		little+"x", "INVALID_FILE@3/ encoding",
		utf16(unicode.LittleEndian, unicode.IgnoreBOM, "id,name,age\n"), "INVALID_FILE@1/ encoding",
		"id,name,age,x\n1,a,2,Zo\xeb\n", "INVALID_FILE@2/ formatOptions.encoding",
	)
	spec := dogs(txn.CSV)
	spec.Options.Encoding = "windows-1252"
	expectFiles(t, spec, "id,name,age\n\x80,Zo\xeb,", "2:€|Zoë|∅", "\uFEFF"+text, rows, "id,name,age\n1,\x81,", "INVALID_FILE@2/ encoding")
}

// endless is a row that never ends.
type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return copy(p, bytes.Repeat([]byte("x"), len(p))), nil
}

func TestALargeRowIsRefusedWithoutReadingOn(t *testing.T) {
	for _, c := range []struct {
		format      txn.Format
		start, want string
	}{
		{txn.JSON, "{}\n{\"name\":\"", "LIMIT_EXCEEDED@2/ 16 MiB"},
		{txn.CSV, "id,name,age\n1,\"", "LIMIT_EXCEEDED@2/ 16 MiB"},
		{txn.CSV, "", "LIMIT_EXCEEDED@1/ 16 MiB"},
	} {
		file, rest := fileOf("f", c.start), &endless{}
		file.Reader = io.MultiReader(file.Reader, rest)
		expect(t, c.start, read(t, dogs(c.format), file), c.want)
		if rest.read > txn.MaxRowBytes+1<<20 {
			t.Errorf("%q: read %d bytes", c.start, rest.read)
		}
	}
	name := strings.Repeat("x", txn.MaxRowBytes-100)
	expectFiles(t, dogs(txn.JSON), `{"name":"`+name+`"}`, "1:_|"+name+"|_")
	expectFiles(t, dogs(txn.CSV), "id,name,age\n1,"+name+",", "2:1|"+name+"|∅")
}

type failingAt struct {
	io.ReaderAt
	after int
	err   error
}

func (f *failingAt) ReadAt(p []byte, offset int64) (int, error) {
	if f.after--; f.after < 0 {
		return 0, f.err
	}
	return f.ReaderAt.ReadAt(p, offset)
}

func TestAFailureToReadComesBackUnchanged(t *testing.T) {
	const csv = "id,name,age\n1,a,12\n"
	for _, broken := range []error{io.ErrUnexpectedEOF, txn.Transient(txn.StorageDown, fmt.Errorf("reset: %w", io.EOF))} {
		for content, f := range map[string]txn.Format{
			csv: txn.CSV, gzipped(csv): txn.DMS, zstded(csv): txn.CSV, utf16(unicode.BigEndian, unicode.UseBOM, csv): txn.CSV, `{"age":12} {"age":12}`: txn.JSON,
		} {
			for size := range len(content) + 1 {
				file := fileOf("LOAD1", content[:size])
				file.Reader = io.MultiReader(file.Reader, iotest.ErrReader(broken))
				err := newReader(t, dogs(f)).Read(file, 0, func(row *value.Row) error {
					if row.Values[2].Int != 12 {
						t.Errorf("%q gave a part of a row", content[:size])
					}
					return nil
				})
				if !errors.Is(err, broken) {
					t.Errorf("%q: got %v, want %v", content[:size], err, broken)
				}
			}
		}
		content := orders(t, txn.Parquet, 20_000)
		for after := range 2 {
			file := fileOf("f", content)
			file.ReaderAt = &failingAt{ReaderAt: file.ReaderAt, after: after, err: broken}
			if err := newReader(t, specOf(txn.Parquet, orderColumns)).Read(file, 0, discard); !errors.Is(err, broken) {
				t.Errorf("Parquet after %d reads: got %v, want %v", after, err, broken)
			}
		}
	}
}

func TestAFailureToYieldComesBackUnchanged(t *testing.T) {
	for _, f := range exportFormats {
		stop := txn.Errorf(txn.SQLError, "Stop")
		err := newReader(t, specOf(f, orderColumns)).Read(fileOf("f", orders(t, f, 3)), 0, func(*value.Row) error { return stop })
		if !errors.Is(err, stop) || stop.File != "" || stop.Line != 0 {
			t.Errorf("%s: got %#v", f, err)
		}
	}
}

func TestAReaderStartsAfreshOnEachFile(t *testing.T) {
	rows := transcript{spec: dogs(txn.DMS, property("born", value.Date), marker)}
	reader := newReader(t, rows.spec)
	for i, content := range []string{gzipped("id,name,age,born\n1,a,1,25/12/2024"), zstded("born;age;name;id;Op\n12/25/2024;2;b;2;U")} {
		err := reader.Read(fileOf("LOAD", content), i, func(row *value.Row) error {
			if row.File != i {
				t.Errorf("file %d is called %d", i, row.File)
			}
			return rows.add(row)
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	expect(t, "two files", rows.outcome(t, nil), "2:1|a|1|2024-12-25|false 2:2|b|2|2024-12-25|false")
}
