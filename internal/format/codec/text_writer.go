package codec

import (
	"bufio"
	"io"
	"sync"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// textWriter writes a line for each row.
type textWriter struct {
	appendRow  func([]byte, *value.Row) []byte
	buffer     *bufio.Writer
	compressor compressor // nil if there is none
	pool       *sync.Pool // which it goes back to
	out        CountingWriter
	limit      int64
	// A compressor holds text back. Text written since the last flush counts at its full size.
	flushed, pending int64
}

// NewTextWriter writes start and then each row as appendRow renders it, compressed as options say.
func NewTextWriter(w io.Writer, options txn.ExportOptions, start []byte, appendRow func([]byte, *value.Row) []byte) (Writer, error) {
	t := &textWriter{appendRow: appendRow, out: CountingWriter{To: w}, limit: options.MaxFileSize}
	var to io.Writer = &t.out
	t.pool = compressors[options.Compression]
	if t.pool != nil {
		t.compressor, _ = t.pool.Get().(compressor)
		t.compressor.Reset(to)
		to = t.compressor
	}
	t.buffer = bufio.NewWriterSize(to, BufferSize)
	return t, t.write(start)
}

func (t *textWriter) Write(row *value.Row) error {
	return t.write(t.appendRow(t.buffer.AvailableBuffer(), row))
}

func (t *textWriter) write(text []byte) error {
	if _, err := t.buffer.Write(text); err != nil {
		return err
	}
	t.pending += int64(len(text))
	if t.compressor == nil || t.pending < flushEvery && (t.limit == 0 || t.Size() < t.limit) {
		return nil
	}
	// Learn the true size, so that a file is not ended long before its limit.
	if err := t.buffer.Flush(); err != nil {
		return err
	}
	err := t.compressor.Flush()
	t.flushed, t.pending = t.out.Size, 0
	return err
}

const flushEvery = 4 << 20

func (t *textWriter) Size() int64 { return t.flushed + t.pending }

func (t *textWriter) Close() error {
	if err := t.buffer.Flush(); err != nil || t.compressor == nil {
		return err
	}
	err := t.compressor.Close()
	t.compressor.Reset(io.Discard) // or the pool would keep the destination alive
	t.pool.Put(t.compressor)
	t.compressor = nil
	return err
}
