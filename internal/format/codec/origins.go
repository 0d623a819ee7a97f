package codec

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/partition"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// origin gives a field its value in a row that has no column or key for it.
type origin func(row Cells, to *value.Converter, out *value.Value) error

// withOrigins is a row whose absent values come from their fields' origins.
type withOrigins struct {
	Cells
	e *Emitter
}

func (w *withOrigins) Convert(i int, to *value.Converter, out *value.Value) error {
	e := w.e
	if e.origins[i] == nil {
		return w.Cells.Convert(i, to, out)
	}
	err := w.Cells.Convert(i, to, out)
	if path := e.paths[i]; path != nil && out.State != value.Absent {
		path.found = true
	}
	if err == nil && (out.State == value.Absent || i == e.rest) {
		err = e.origins[i](w.Cells, to, out)
	}
	if out.State == value.Absent {
		*out = e.defaults[i]
	}
	return err
}

// setOrigins is for each file, which is nil for inline rows.
func (e *Emitter) setOrigins(file File) {
	clear(e.origins)
	if file != nil {
		var matches []binding.Match
		for _, folder := range binding.Partitions(file.URI()) {
			for _, match := range e.Matcher.AppendMatches(matches, []byte(folder.Name)) {
				if match.Field < e.wanted {
					e.origins[match.Field] = partitionOrigin(folder, e.Spec.Fields[match.Field].Type, e.Spec.Options)
				}
			}
		}
	}
	e.hasOrigins = false
	for i := range e.origins {
		switch field := e.Fields[i]; {
		case i == e.rest:
			e.origins[i] = e.fillRest
		case field.IsAboutFile():
			e.origins[i] = e.fileOrigin(field.Source, file)
		case e.paths[i] != nil && e.origins[i] == nil:
			e.paths[i].start()
			e.origins[i] = e.paths[i].fill
		}
		// The reader must say that a key is absent, so its default is applied later.
		e.Spec.Fields[i].Default = e.defaults[i]
		if e.origins[i] != nil {
			e.Spec.Fields[i].Default, e.hasOrigins = value.Value{}, true
		}
	}
}

// partitionOrigin follows the options for dates and rounding. Tools spell a folder's numbers and bytes in one way, whatever the file does.
func partitionOrigin(folder binding.Partition, t value.Type, options txn.FormatOptions) origin {
	locale, _ := LocaleOf(options) // CheckOptions has passed them
	locale.DecimalSeparator, locale.Binary = 0, ""
	to := value.NewConverter(t)
	to.Reset(locale)
	v, err := value.Value{State: value.Null}, error(nil)
	if !utf8.ValidString(folder.Value) {
		err = errors.New("it is not valid UTF-8")
	} else if folder.Value != partition.Null {
		err = to.Text(&v, []byte(folder.Value))
	}
	if err != nil {
		err = &originError{fmt.Errorf("in the folder %s, %w", txn.Quote(folder.Name+"="+folder.Value), err), []byte(folder.Value)}
	}
	return func(_ Cells, _ *value.Converter, out *value.Value) error {
		*out = v
		return err
	}
}

func (e *Emitter) fileOrigin(column string, file File) origin {
	kind, v := value.String, value.Value{State: value.Null}
	if dated, ok := file.(interface{ Modified() time.Time }); ok && column == binding.ModifiedColumn {
		kind, v = value.Datetime, value.Value{State: value.Present, Int: dated.Modified().UnixMicro()}
	} else if file != nil && column == binding.FileColumn {
		v = value.Value{State: value.Present, Bytes: []byte(strings.ToValidUTF8(file.URI(), "\uFFFD"))}
	}
	return func(_ Cells, to *value.Converter, out *value.Value) error {
		if column == binding.LineColumn {
			kind, v = value.Integer, value.Value{State: value.Present, Int: e.Row.Line}
		}
		*out = v
		if v.State == value.Null {
			return nil
		}
		if err := to.Typed(out, kind, &v); err != nil {
			return &originError{err, AppendTypedSource(nil, kind, v)}
		}
		return nil
	}
}

// WithOrigins adds, to the fields that a file has columns or keys for, those that get their values in another way.
func (e *Emitter) WithOrigins(found []bool) []bool {
	found = slices.Clone(found)
	for i, origin := range e.origins {
		if path := e.paths[i]; path != nil {
			found[i] = found[i] || found[path.column]
		} else if origin != nil && i != e.rest {
			found[i] = true
		}
	}
	return found
}
