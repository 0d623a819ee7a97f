package catalog

import (
	"errors"
	"regexp"
	"strings"
	"unicode"
)

// TableName is a name in the database, exactly as it is stored there. Leading parts may be empty.
type TableName struct {
	Database, Schema, Name string
}

// Parts lists the parts that are set.
func (t TableName) Parts() []string {
	parts := []string{t.Database, t.Schema, t.Name}
	for len(parts) > 1 && parts[0] == "" {
		parts = parts[1:]
	}
	return parts
}

func (t TableName) String() string { return strings.Join(t.Parts(), ".") }

// TableNames is where the dataset keeps a schema and its history.
func (d *Dataset) TableNames(schema string) (table, history TableName) {
	render := d.Naming.qualified
	if d.Location.Engine == Postgres {
		return TableName{Schema: d.SQLName, Name: render(schema)}, TableName{Schema: d.SQLName, Name: render(schema + "__history")}
	}
	namespace, name := "PUBLIC", schema
	dot := strings.LastIndexByte(schema, '.')
	if dot >= 0 {
		namespace, name = schema[:dot], schema[dot+1:]
	}
	return TableName{d.SQLName, render(namespace), render(name)}, TableName{d.SQLName, render(namespace + "_history"), render(name)}
}

var tablePart = regexp.MustCompile(`^(?:"((?:[^"\x00]|"")+)"|([\pL\pN_$-]+))(\.|$)`)

// ParseTable reads a dotted table name as the dataset's engine would: a part folds its case unless it is in double quotes.
func (d *Dataset) ParseTable(path string) (TableName, error) {
	engine := d.Location.Engine
	var parts []string
	for more := true; more; {
		match := tablePart.FindStringSubmatch(path)
		switch {
		case match == nil:
			return TableName{}, errors.New("put a part with anything but letters, digits and _ in double quotes, and leave none empty")
		case len(match[1]+match[2]) > engine.longestName():
			return TableName{}, errors.New("a part is longer than the engine allows")
		case match[1] != "":
			parts = append(parts, strings.ReplaceAll(match[1], `""`, `"`))
		default:
			parts = append(parts, engine.Fold(match[2]))
		}
		path, more = path[len(match[0]):], match[3] == "."
	}
	n := len(parts)
	switch {
	case engine == Postgres && n == 1:
		return TableName{Name: parts[0]}, nil
	case engine == Postgres && n == 2:
		return TableName{Schema: parts[0], Name: parts[1]}, nil
	case engine == Postgres:
		return TableName{}, errors.New("write table or schema.table")
	case n == 2:
		return TableName{d.SQLName, parts[0], parts[1]}, nil
	case n == 3:
		return TableName{parts[0], parts[1], parts[2]}, nil
	}
	return TableName{}, errors.New("write SCHEMA.TABLE or DATABASE.SCHEMA.TABLE")
}

// Fold is what the engine makes of a name without quotes.
func (e Engine) Fold(name string) string {
	if e == Snowflake {
		return strings.ToUpper(name)
	}
	// Postgres folds only ASCII in a multi-byte encoding.
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, name)
}
