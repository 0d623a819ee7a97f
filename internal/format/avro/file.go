package avro

import (
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
)

const (
	// maxBlockBytes bounds a block, both as stored and unpacked, and so a row. Writers aim for 64 KiB or less.
	maxBlockBytes = txn.MaxRowBytes
	// maxDecodedBytes bounds a row in memory, where a record that was stored in one byte takes hundreds.
	maxDecodedBytes = 128 << 20
)

// About how much memory the parts of a decoded row take.
const mapCost, entryCost, sliceCost, elementCost, scalarCost = 320, 48, 24, 16, 80

var errRowTooLarge = errors.New("the row is too large")

// file is an open container file.
type file struct {
	*ocf.Reader
	fields  []avro.SchemaField
	decoded int // the cost of the current row so far
}

// open reads the header. The caller closes the file.
func open(in *codec.Input, zoneGiven bool) (*file, error) {
	if err := in.Open(); err != nil {
		return nil, err
	}
	if !in.StartsWith(magic) {
		return nil, txn.Errorf(txn.InvalidFile, "The file is not an Avro container file; check the format, or narrow the files with inputSuffix")
	}
	f := &file{}
	var err error
	f.Reader, err = ocf.NewReader(in.Content(), ocf.WithSchemaOpts(f.schemaOptions(zoneGiven)...),
		ocf.WithMaxBlockBytes(maxBlockBytes), ocf.WithMaxDecompressedBlockBytes(maxBlockBytes),
		ocf.WithCodec(bzip2Codec()), ocf.WithCodec(xzCodec()))
	if err != nil {
		return nil, explain(err)
	}
	root := f.Schema().Root()
	if root.Type != "record" {
		_ = f.Close()
		return nil, txn.Errorf(txn.InvalidFile, "The Avro file's schema is %s, which has no columns; write each row as a record", txn.Quote(root.Type))
	}
	f.fields = root.Fields
	return f, nil
}

// schemaOptions have each logical type decoded as a scalar, and the cost of a row counted while it is decoded.
func (f *file) schemaOptions(zoneGiven bool) []avro.SchemaOpt {
	options := []avro.SchemaOpt{avro.WithLaxNames(nil)} // some writers allow any column name
	for name, logical := range logicalTypes {
		options = append(options, avro.CustomType{LogicalType: name, Decode: func(stored any, node *avro.SchemaNode) (any, error) {
			if !node.OkLogicalType() { // the specification says to use the underlying type
				return stored, nil
			}
			return logical.decode(stored, node, zoneGiven), f.spend(scalarCost)
		}})
	}
	for _, name := range []string{"record", "map", "array"} {
		options = append(options, avro.CustomType{AvroType: name, Decode: func(v any, _ *avro.SchemaNode) (any, error) {
			if entries, ok := v.(map[string]any); ok {
				return v, f.spend(mapCost + entryCost*len(entries))
			}
			elements, _ := v.([]any)
			return v, f.spend(sliceCost + elementCost*len(elements))
		}})
	}
	return options
}

func (f *file) spend(cost int) error {
	f.decoded += cost
	if f.decoded > maxDecodedBytes {
		return errRowTooLarge
	}
	return nil
}

// next is the next row by the names of its fields, or nil after the last.
func (f *file) next() (map[string]any, *txn.Error) {
	var decoded any
	f.decoded = 0
	if err := f.Decode(&decoded); err != nil && !errors.Is(err, io.EOF) {
		return nil, explain(err)
	}
	row, _ := decoded.(map[string]any)
	return row, nil
}

// explain sorts the library's errors, some of which differ only in their text.
func explain(err error) *txn.Error {
	if failure, ok := errors.AsType[*txn.Error](err); ok {
		return failure
	}
	text := strings.NewReplacer("ocf: ", "", "avro: ", "").Replace(err.Error())
	switch {
	case errors.Is(err, errRowTooLarge):
		return txn.Errorf(txn.LimitExceeded, "A row has so many nested values that it needs more than %d MiB; split it", maxDecodedBytes>>20)
	case errors.Is(err, errBlockTooLarge), errors.Is(err, zstd.ErrDecoderSizeExceeded), strings.Contains(text, "(raise WithMax"):
		return txn.Errorf(txn.LimitExceeded, "An Avro block is larger than %d MiB; write the file with a smaller sync interval, or split the row", maxBlockBytes>>20)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, xz.ErrMemlimit):
		return txn.Errorf(txn.LimitExceeded, "An Avro block needs too large a window to unpack; write the file at a lower compression level")
	case strings.HasPrefix(text, "unknown codec"):
		return txn.Errorf(txn.InvalidFile, "The Avro file has the %s; use deflate, snappy, zstandard, bzip2 or xz", text)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return txn.Errorf(txn.InvalidFile, "The Avro file is cut short; upload it again")
	default:
		return txn.Errorf(txn.InvalidFile, "The Avro file is damaged (%.200s); write it again", text)
	}
}
