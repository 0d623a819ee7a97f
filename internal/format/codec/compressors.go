package codec

import (
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/depot/depot/internal/txn"
)

type compressor interface {
	io.WriteCloser
	Flush() error
	Reset(io.Writer)
}

// compressors are reused, since making one costs far more than a small partition's file.
var compressors = map[txn.Compression]*sync.Pool{
	txn.Gzip: {New: func() any { return gzip.NewWriter(io.Discard) }},
	txn.Zstd: {New: func() any {
		encoder, _ := zstd.NewWriter(io.Discard, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true)) // fails only for bad options
		return encoder
	}},
}
