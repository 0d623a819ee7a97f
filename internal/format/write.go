package format

import (
	"io"
	"slices"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// CheckExport refuses a format that cannot be exported.
func CheckExport(format txn.Format) error {
	if Lookup(format).NewWriter != nil {
		return nil
	}
	writable := formatsWhere(func(c codec.Codec) bool { return c.NewWriter != nil })
	return txn.Errorf(txn.InvalidRequest, "EXPORT writes %s", List(writable, "or"))
}

// NewWriter starts a file in w.
func NewWriter(w io.Writer, format txn.Format, columns []value.Column, options txn.ExportOptions) (Writer, error) {
	if err := CheckExport(format); err != nil {
		return nil, err
	}
	return Lookup(format).NewWriter(w, columns, options)
}

var compressionExtensions = map[txn.Compression]string{txn.Gzip: ".gz", txn.Zstd: ".zst"}

// Extension is the end of the name of a file that NewWriter writes, such as ".csv.gz".
func Extension(format txn.Format, options txn.ExportOptions) string {
	c := Lookup(format)
	switch {
	case c.NewWriter == nil:
		return ""
	case c.Container:
		return c.Extensions[0]
	default:
		return c.Extensions[0] + compressionExtensions[options.Compression]
	}
}

// Extensions is all that Extension can give.
func Extensions() (all []string) {
	for _, c := range codecs {
		if c.NewWriter == nil {
			continue
		}
		all = append(all, Extension(c.Name, txn.ExportOptions{}))
		for compression := range compressionExtensions {
			all = append(all, Extension(c.Name, txn.ExportOptions{Compression: compression}))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
