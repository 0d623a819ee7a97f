package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var (
	errUnknownCodec = errors.New("unknown codec")
	errWrongSize    = errors.New("the page is not of the size that its header gives")
)

// codecs holds the decompressors that are costly to make.
type codecs struct {
	gzip gzip.Reader
	zstd *zstd.Decoder
}

// inflate fills dst exactly, and never writes more.
func (c *codecs) inflate(codec format.CompressionCodec, dst, src []byte) error {
	switch codec {
	case format.Snappy:
		if size, err := snappy.DecodedLen(src); err != nil || size != len(dst) {
			return errWrongSize
		}
		_, err := snappy.Decode(dst, src)
		return err
	case format.Gzip:
		if err := c.gzip.Reset(bytes.NewReader(src)); err != nil {
			return err
		}
		return readExactly(&c.gzip, dst)
	case format.Brotli:
		return readExactly(brotli.NewReader(bytes.NewReader(src)), dst)
	case format.Zstd:
		return c.inflateZstd(dst, src)
	case format.Lz4Raw:
		return inflateLZ4(dst, src)
	case format.Lz4: // writers disagree on what this means
		if inflateHadoopLZ4(dst, src) == nil {
			return nil
		}
		return inflateLZ4(dst, src)
	case format.Uncompressed, format.LZO:
	}
	return errUnknownCodec
}

// readExactly reads on to the end, where a checksum is checked.
func readExactly(from io.Reader, dst []byte) error {
	if _, err := io.ReadFull(from, dst); err != nil {
		return err
	}
	if _, err := io.ReadFull(from, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return errWrongSize
	}
	return nil
}

func (c *codecs) inflateZstd(dst, src []byte) (err error) {
	if c.zstd == nil {
		c.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return err
		}
	}
	out, err := c.zstd.DecodeAll(src, dst[:0:len(dst)])
	if err != nil || len(out) != len(dst) {
		return errWrongSize
	}
	copy(dst, out) // free if, as usual, they are the same
	return nil
}

func inflateLZ4(dst, src []byte) error {
	if n, err := lz4.UncompressBlock(src, dst); err != nil || n != len(dst) {
		return errWrongSize
	}
	return nil
}

// inflateHadoopLZ4 reads blocks that each have their two sizes before them.
func inflateHadoopLZ4(dst, src []byte) error {
	for len(src) >= 8 {
		size, stored := int64(binary.BigEndian.Uint32(src)), int64(binary.BigEndian.Uint32(src[4:]))
		src = src[8:]
		if size > int64(len(dst)) || stored > int64(len(src)) || inflateLZ4(dst[:size], src[:stored]) != nil {
			return errWrongSize
		}
		dst, src = dst[size:], src[stored:]
	}
	if len(dst)+len(src) > 0 {
		return errWrongSize
	}
	return nil
}
