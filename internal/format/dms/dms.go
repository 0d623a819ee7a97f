// Package dms reads what AWS Database Migration Service writes to S3: CSV or Parquet with an Op column.
package dms

import (
	"bytes"
	"cmp"
	"path"
	"strings"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/format/csv"
	"github.com/depot/depot/internal/format/parquet"
	"github.com/depot/depot/internal/txn"
)

// Codec is the format's entry in the table of formats.
var Codec = codec.Codec{Name: txn.DMS, TakesColumnOrder: true, CanBeFrugal: true, NewReader: newReader}

// IsLoad reports whether uri names a file of a full load, as opposed to one of changes.
// A parallel load puts the segment before LOAD.
func IsLoad(uri string) bool {
	name := path.Base(uri)
	return strings.HasPrefix(name, "LOAD") || strings.HasPrefix(name, "SEGMENT") && strings.Contains(name, "_LOAD")
}

// Compare puts files in the order in which they apply: those of the load, and then the changes.
// A change file's name is its time. Its folders may start with the day or the month, and so do not sort.
func Compare(a, b string) int {
	switch loadA, loadB := IsLoad(a), IsLoad(b); {
	case loadA && loadB:
		return strings.Compare(a, b)
	case loadA:
		return -1
	case loadB:
		return 1
	}
	return cmp.Or(strings.Compare(path.Base(a), path.Base(b)), strings.Compare(a, b))
}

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
		Missing:  `Column not found in source: "Op". Only a LOAD file may lack it`,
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
	return false, txn.Errorf(txn.InvalidFile, "The row's Op is %s, and not I, U or D; check that columnOrder lists every column but Op, and extend it if the table has gained one",
		txn.Quote(string(op)))
}
