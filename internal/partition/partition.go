// Package partition names the name=value folders of a partitioned export, as Hive does, and says what cannot be one.
// It does no I/O, so that an engine which writes files only after its commit can apply the same rules before it.
package partition

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

const (
	// Null stands for a null value.
	Null = "__HIVE_DEFAULT_PARTITION__"
	// Escaped is the printable characters that Hive percent-encodes. It encodes control characters too.
	Escaped = `"#%'*/:=?[\]^{`

	longestName = 255  // on a disk
	longestKey  = 1024 // on S3
	// fileNameRoom is kept for the name of the file itself.
	fileNameRoom = 64
	// leastRoom holds Null, a time, or any number that Snowflake has.
	leastRoom = 42
)

// Key is a column whose values name folders.
type Key struct {
	value.Column
	// Position is among the export's columns.
	Position int
	// Room is the most bytes that a value may have, once encoded.
	Room int
}

// Keys go from the outermost folder to the innermost. An export without partitions has none.
type Keys []Key

// KeysOf finds the named columns of an export to the folder uri. The error is a *txn.Error.
func KeysOf(names []string, columns []value.Column, uri string) (Keys, error) {
	var known []string
	for _, column := range columns {
		known = append(known, column.Name)
	}
	var keys Keys
	for i, name := range names {
		position := slices.Index(known, name)
		share := (longestKey-fileNameRoom-len(uri))/len(names) - len("/")
		room := min(longestName, share) - len(name+"=")
		switch {
		case position < 0:
			return nil, refuse(name, "is not a column of the source%s", txn.Suggest(name, known))
		case slices.Contains(names[:i], name):
			return nil, refuse(name, "is there twice")
		case columns[position].Type.Kind.Structured() || columns[position].Type.Kind == value.Binary:
			return nil, refuse(name, "is of type %s, which cannot name a folder: choose text, a number, a boolean or a time", columns[position].Type)
		case strings.IndexAny(name, "_.") == 0:
			return nil, refuse(name, "starts with %q, and Athena and pyarrow skip such folders: export a view that renames it", name[:1])
		case slices.ContainsFunc([]byte(name), isEscaped):
			return nil, refuse(name, "has a character that cannot be in a folder's name: export a view that renames it")
		case room < leastRoom:
			return nil, refuse(name, "has too little room in a path of %d bytes: use fewer columns, shorter names or a shorter locationUri", longestKey)
		}
		keys = append(keys, Key{columns[position], position, room})
	}
	if len(keys) > 0 && len(keys) == len(columns) {
		return nil, txn.Errorf(txn.InvalidRequest, "exportOptions.partitionColumns names every column, which leaves none for the files: remove one")
	}
	return keys, nil
}

func refuse(name, format string, args ...any) error {
	return txn.Errorf(txn.InvalidRequest, "%s in exportOptions.partitionColumns %s", txn.Quote(name), fmt.Sprintf(format, args...))
}

// Positions is the columns by which to sort the rows, so that each partition's come together.
func (keys Keys) Positions() (positions []int) {
	for _, key := range keys {
		positions = append(positions, key.Position)
	}
	return positions
}

// AppendPath appends a row's folders, each with a slash at its end.
func (keys Keys) AppendPath(dst []byte, row *value.Row) ([]byte, error) {
	for _, key := range keys {
		dst = append(append(dst, key.Name...), '=')
		if v := row.Values[key.Position]; v.State == value.Present {
			start := len(dst)
			dst = appendValue(dst, key.Type, v)
			if text := dst[start:]; len(text) == 0 || len(text) > key.Room || string(text) == Null {
				return nil, key.Unfit()
			}
		} else {
			dst = append(dst, Null...)
		}
		dst = append(dst, '/')
	}
	return dst, nil
}

func appendValue(dst []byte, t value.Type, v value.Value) []byte {
	if t.Kind == value.Number && v.Float == 0 {
		v.Float = 0 // a database sorts -0 among the zeros
	}
	var buffer [64]byte
	text := value.AppendText(buffer[:0], t, v)
	if t.Kind == value.Datetime && bytes.HasSuffix(text, []byte("Z")) {
		// Hive's timestamps have a space and no zone.
		text[bytes.IndexByte(text, 'T')] = ' '
		text = text[:len(text)-1]
	}
	// DuckDB takes the bare word for a null.
	isNullWord := bytes.EqualFold(text, []byte("null"))
	// S3 deletes objects by an XML request, which cannot hold these two.
	hasNoncharacter := bytes.ContainsAny(text, "\uFFFE\uFFFF")
	for i, b := range text {
		if isEscaped(b) || isNullWord && i == 0 || hasNoncharacter && b >= utf8.RuneSelf {
			const digits = "0123456789ABCDEF"
			dst = append(dst, '%', digits[b>>4], digits[b&15])
		} else {
			dst = append(dst, b)
		}
	}
	return dst
}

func isEscaped(b byte) bool { return b < ' ' || b == 0x7F || strings.IndexByte(Escaped, b) >= 0 }

// Unfit is the failure for a value that no folder's name can carry.
func (k Key) Unfit() error {
	return txn.Errorf(txn.InvalidValue, "A value of the partition column %s cannot name a folder: an empty string and %s would be read back as null, "+
		"and the limit is %d bytes once encoded. Export a view that changes such values, or partition by another column", k.Name, Null, k.Room).InColumn(k.Name)
}

// TooMany is the failure for an export of more than txn.MaxPartitions.
func TooMany() error {
	return txn.Errorf(txn.LimitExceeded, "The export has more than %d partitions: give exportOptions.partitionColumns fewer or coarser columns, "+
		"or export in parts", txn.MaxPartitions)
}
