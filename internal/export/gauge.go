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

// gauge says when to start the next file.
type gauge struct {
	// fullAt is the size from which a file takes no more rows.
	fullAt int64
	// ruler measures a row before it is written, so that a file stays within limit. It is nil if the user
	// set no limit, and for Parquet, where a row has no size of its own.
	ruler format.Writer
	limit int64
}

func newGauge(spec Spec) (g gauge, err error) {
	options := spec.Options
	g.limit = min(cmp.Or(options.MaxFileSize, defaultFileSize), largestFileSize)
	g.fullAt = g.limit
	if options.MaxFileSize == 0 || spec.Format == txn.Parquet {
		return g, nil
	}
	if cmp.Or(options.Compression, txn.Uncompressed) != txn.Uncompressed {
		// A writer overstates its size until that reaches fullAt, so fullAt has to come first.
		g.limit -= compressionFrame
		g.fullAt = max(1, g.limit-g.limit/20)
	}
	options.Compression = txn.Uncompressed
	g.ruler, err = format.NewWriter(io.Discard, spec.Format, spec.Columns, options)
	return g, err
}

func (g gauge) fits(file format.Writer, row *value.Row) (bool, error) {
	if g.ruler == nil {
		return file.Size() < g.fullAt, nil
	}
	before := g.ruler.Size()
	err := g.ruler.Write(row)
	return file.Size() < g.fullAt && file.Size()+g.ruler.Size()-before <= g.limit, err
}
