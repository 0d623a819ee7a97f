package codec

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/depot/depot/internal/txn"
)

// maxZstdWindow is the most that the zstd command itself accepts unless told otherwise.
const maxZstdWindow = 128 << 20

// decompressor unpacks files that were compressed as a whole.
type decompressor struct {
	out  *bufio.Reader
	gzip gzip.Reader
	zstd *zstd.Decoder

	frugal bool
	// sinceRow is how much has been unpacked since the last row, and failed whether unpacking has.
	sinceRow int
	failed   bool
}

// open returns raw itself if it is not compressed.
func (d *decompressor) open(raw *bufio.Reader) (*bufio.Reader, error) {
	var inflater io.Reader
	var err error
	head, _ := raw.Peek(4)
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		inflater, err = &d.gzip, d.gzip.Reset(raw)
	case string(head) == "\x28\xb5\x2f\xfd", len(head) == 4 && head[0]&0xf0 == 0x50 && string(head[1:]) == "\x2a\x4d\x18":
		if d.zstd == nil {
			window := uint64(maxZstdWindow)
			if d.frugal {
				window = FrugalBuffer
			}
			// With one goroutine the decoder starts none of its own, and needs no Close.
			d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
			if err != nil {
				return nil, err
			}
		}
		inflater, err = d.zstd, d.zstd.Reset(raw)
	default:
		return raw, nil
	}
	if err != nil {
		return nil, damaged(err)
	}
	if d.out == nil {
		d.out = bufio.NewReaderSize(nil, BufferSize)
	}
	d.out.Reset(&inflating{from: inflater, owner: d})
	return d.out, nil
}

// inflating reports a decompressor's failure as the file's, and keeps reporting it, since Peek forgets.
type inflating struct {
	from  io.Reader
	owner *decompressor
	err   error
}

func (i *inflating) Read(p []byte) (n int, err error) {
	if i.err == nil {
		n, i.err = i.from.Read(p)
		i.owner.sinceRow += n
		if i.owner.frugal && i.owner.sinceRow > FrugalRow {
			i.err = RowTooLarge()
		}
		if i.err != nil && !errors.Is(i.err, io.EOF) {
			i.err, i.owner.failed = damaged(i.err), true
		}
	}
	return n, i.err
}

func damaged(err error) *txn.Error {
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return txn.Errorf(txn.LimitExceeded, "The file needs a zstd window of more than %d MiB; compress it again without --long", maxZstdWindow>>20)
	}
	return txn.Errorf(txn.InvalidFile, "The compressed file is cut short or damaged (%v); upload it again", err)
}
