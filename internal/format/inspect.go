package format

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
)

// Inspectable lists the formats that Inspect takes.
func Inspectable() []txn.Format {
	return formatsWhere(func(c codec.Codec) bool { return c.Inspect != nil })
}

// FromName is the format that a file's name shows, or "".
func FromName(name string) txn.Format {
	name = strings.ToLower(name)
	if slices.Contains(slices.Collect(maps.Values(compressionExtensions)), path.Ext(name)) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	for _, c := range codecs {
		if slices.Contains(c.Extensions, path.Ext(name)) {
			return c.Name
		}
	}
	return ""
}

// Inspect finds a file's columns. It is lenient: reading the rows is what reports a malformed file.
func Inspect(file File, format txn.Format, options txn.FormatOptions) (Outline, error) {
	c := Lookup(format)
	if c.Inspect == nil {
		return Outline{}, txn.Errorf(txn.InvalidRequest, "A sample must be %s", List(Inspectable(), "or"))
	}
	if err := CheckOptions(format, options, nil); err != nil {
		return Outline{}, err
	}
	in := newInput()
	in.Reset(file)
	outline, err := c.Inspect(in, Spec{Format: format, Options: options})
	if len(outline.Columns) > codec.MaxInspected {
		err = txn.Errorf(txn.LimitExceeded, "The file has more than %d columns", codec.MaxInspected)
	}
	return outline, cmp.Or(in.Err(), err)
}
