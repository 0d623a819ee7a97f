// Package format reads rows from files and writes them to files, through one table of codecs.
// A codec finds each field's column and each row's place; package value decides what a value becomes.
//
// To add a format, name it in package txn, give it a folder here that exports a codec.Codec, and add
// that to the table.
package format

import (
	"strings"

	"github.com/depot/depot/internal/format/avro"
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/format/csv"
	"github.com/depot/depot/internal/format/dms"
	"github.com/depot/depot/internal/format/json"
	"github.com/depot/depot/internal/format/parquet"
	"github.com/depot/depot/internal/format/xlsx"
	"github.com/depot/depot/internal/txn"
)

// codecs has a line for each of txn.Formats, in the order in which messages list them.
var codecs = []codec.Codec{
	json.Codec,
	csv.Codec,
	parquet.Codec,
	avro.Codec,
	xlsx.Codec,
	dms.Codec,
}

type (
	// Field is one value that is wanted from each row.
	Field = codec.Field
	// Spec says what to read from an action's files.
	Spec = codec.Spec
	// File is one file to read.
	File = codec.File
	// Writer writes one file.
	Writer = codec.Writer
	// Outline is the columns that a file shows.
	Outline = codec.Outline
)

// Lookup describes a format. An unknown one has the zero Codec, which can do nothing.
func Lookup(format txn.Format) codec.Codec {
	for _, c := range codecs {
		if c.Name == format {
			return c
		}
	}
	return codec.Codec{}
}

func formatsWhere(test func(codec.Codec) bool) (formats []txn.Format) {
	for _, c := range codecs {
		if test(c) {
			formats = append(formats, c.Name)
		}
	}
	return formats
}

// List names formats for a message, as in "JSON, CSV or PARQUET".
func List(formats []txn.Format, conjunction string) string {
	var list strings.Builder
	for i, format := range formats {
		switch {
		case i == 0:
		case i == len(formats)-1:
			list.WriteString(" " + conjunction + " ")
		default:
			list.WriteString(", ")
		}
		list.WriteString(string(format))
	}
	return list.String()
}
