package parquet

import (
	"github.com/parquet-go/parquet-go/format"
)

// footer is what reading needs of a file's metadata. The library's own struct refuses a file over parts
// that say nothing about the rows, such as a key with no value.
type footer struct {
	Schema    []format.SchemaElement `thrift:"2,required"`
	NumRows   int64                  `thrift:"3,required"`
	RowGroups []rowGroup             `thrift:"4,required"`
	KeyValues []keyValue             `thrift:"5,optional"`
}

type keyValue struct {
	Key   string `thrift:"1,optional"`
	Value string `thrift:"2,optional"`
}

type rowGroup struct {
	Columns []columnChunk `thrift:"1,required"`
	NumRows int64         `thrift:"3,required"`
}

type columnChunk struct {
	FilePath                string        `thrift:"1,optional"`
	MetaData                chunkMetadata `thrift:"3,optional"`
	EncryptedColumnMetadata []byte        `thrift:"9,optional"`
}

type chunkMetadata struct {
	Codec                format.CompressionCodec `thrift:"4,required"`
	NumValues            int64                   `thrift:"5,required"`
	TotalCompressedSize  int64                   `thrift:"7,required"`
	DataPageOffset       int64                   `thrift:"9,required"`
	DictionaryPageOffset int64                   `thrift:"11,optional"`
}
