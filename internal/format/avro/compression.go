package avro

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/mikelolasagasti/xz"
	"github.com/twmb/avro/ocf"
)

var errBlockTooLarge = errors.New("the block is too large")

// streamCodec reads one of the two codecs in the specification that the library lacks.
type streamCodec struct {
	name string
	open func(block io.Reader) (io.Reader, error)
}

func bzip2Codec() ocf.Codec {
	return &streamCodec{"bzip2", func(block io.Reader) (io.Reader, error) { return bzip2.NewReader(block), nil }}
}

func xzCodec() ocf.Codec {
	var reader *xz.Reader // kept, since its dictionary is far larger than a block
	return &streamCodec{"xz", func(block io.Reader) (_ io.Reader, err error) {
		if reader != nil {
			return reader, reader.Reset(block)
		}
		reader, err = xz.NewReader(block, xz.DefaultDictMax)
		return reader, err
	}}
}

func (c *streamCodec) Name() string { return c.name }

func (*streamCodec) Close() error { return nil }

func (*streamCodec) Compress([]byte) ([]byte, error) { return nil, errors.ErrUnsupported }

func (c *streamCodec) Decompress(block []byte) ([]byte, error) {
	content, err := c.open(bytes.NewReader(block))
	if err != nil {
		return nil, err
	}
	unpacked, err := io.ReadAll(io.LimitReader(content, maxBlockBytes+1))
	if len(unpacked) > maxBlockBytes {
		return nil, errBlockTooLarge
	}
	return unpacked, err
}
