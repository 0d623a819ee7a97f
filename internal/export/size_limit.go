package export

import (
	"cmp"
	"io"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

const (
	defaultFileSize = 1 << 30
	// largestFileSize leaves room for the row or row group that crosses it.
	largestFileSize = storage.MaxCopySize - 1_000_000_000
	// compressionFrame is more than a codec's header and trailer.
	compressionFrame = 64
)

// sizeLimit says when to start the next file.
type sizeLimit struct {
	// fullAt is the size from which a file takes no more rows.
	fullAt int64
	// rowSizer measures a row before it is written, so that a file stays within limit. It is nil if the user
	// set no limit, and for a container such as Parquet, where a row has no size of its own.
	rowSizer format.Writer
	limit    int64
}

func newSizeLimit(spec Spec) (s sizeLimit, err error) {
	options := spec.Options
	s.limit = min(cmp.Or(options.MaxFileSize, defaultFileSize), largestFileSize)
	s.fullAt = s.limit
	if options.MaxFileSize == 0 || format.Lookup(spec.Format).Container {
		return s, nil
	}
	if cmp.Or(options.Compression, txn.Uncompressed) != txn.Uncompressed {
		// A writer overstates its size until that reaches fullAt, so fullAt has to come first.
		s.limit -= compressionFrame
		s.fullAt = max(1, s.limit-s.limit/20)
	}
	options.Compression = txn.Uncompressed
	s.rowSizer, err = format.NewWriter(io.Discard, spec.Format, spec.Columns, options)
	return s, err
}

func (s sizeLimit) fits(file format.Writer, row *value.Row) (bool, error) {
	if s.rowSizer == nil {
		return file.Size() < s.fullAt, nil
	}
	before := s.rowSizer.Size()
	err := s.rowSizer.Write(row)
	return file.Size() < s.fullAt && file.Size()+s.rowSizer.Size()-before <= s.limit, err
}
