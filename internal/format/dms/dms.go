// Package dms reads what AWS Database Migration Service writes to S3: CSV or Parquet with an Op column.
package dms

import (
	"bytes"
	"path"
	"strings"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/format/csv"
	"github.com/depot/depot/internal/format/parquet"
	"github.com/depot/depot/internal/txn"
)

// Codec is the format's entry in the table of formats.
var Codec = codec.Codec{Name: txn.DMS, TakesColumnOrder: true, NewReader: newReader}

// IsLoad reports whether uri names a file of a full load, as opposed to one of changes.
func IsLoad(uri string) bool { return strings.HasPrefix(path.Base(uri), "LOAD") }

type reader struct {
	csv     *csv.Reader
	parquet *parquet.Reader
}

func newReader(rows *codec.Emitter) codec.Reader {
	rows.UseOpColumn()
	return &reader{csv: csv.NewReader(rows, "NULL"), parquet: parquet.NewReader(rows)}
}

func (r *reader) Read(in *codec.Input) error {
	if err := in.Open(); err != nil {
		return err
	}
	op := opColumn(IsLoad(in.File().URI()))
	if in.StartsWith(parquet.Signature) {
		return r.parquet.ReadChanges(in, op)
	}
	return r.csv.ReadChanges(in, op)
}

// opColumn says what a change is: I, U or D. A full load may lack it, or leave it empty.
func opColumn(load bool) *codec.OpColumn {
	return &codec.OpColumn{
		Name:     "Op",
		Optional: load,
		Missing:  `Column not found in source: "Op". Only a file whose name starts with LOAD may lack it`,
		Deletes:  func(op []byte) (bool, error) { return deletes(bytes.TrimSpace(op), load) },
	}
}

func deletes(op []byte, load bool) (bool, error) {
	switch string(op) {
	case "D", "d":
		return true, nil
	case "I", "i", "U", "u":
		return false, nil
	case "":
		if load {
			return false, nil
		}
	}
	return false, txn.Errorf(txn.InvalidFile, "The row's Op is %s, and not I, U or D; check that columnOrder lists every column but Op", txn.Quote(string(op)))
}
