package scaffold

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// guess narrows down one column's type, value by value.
type guess struct {
	value.Column
	values codec.Values
	// readings are the types that every value so far fits, the likeliest first.
	readings                  []reading
	seen, structured, notUTF8 bool
	// inFolder is true of a column that name=value folders supply.
	inFolder bool
	// markers is the texts such as NA that were set aside, and so did not narrow the type.
	markers []string
	// numbers and others count the values, and firstOther is the first that is no number.
	numbers, others int
	firstOther      string
	// hashes has each value so far. It is nil once the column cannot be a key.
	hashes map[uint64]struct{}
}

// reading is a type, under the formatOptions that it may need.
type reading struct {
	value.Type
	order     txn.DateOrder
	separator string
	converter *value.Converter
}

func newGuess(column value.Column, values codec.Values, pointMayGroup bool) *guess {
	g := &guess{Column: column, values: values, hashes: map[uint64]struct{}{}}
	add := func(t value.Type, order txn.DateOrder, separator string) {
		locale := value.Locale{DateOrder: order, PointMayGroup: pointMayGroup}
		if separator != "" {
			locale.DecimalSeparator = separator[0]
		}
		converter := value.NewConverter(t)
		converter.Reset(locale)
		g.readings = append(g.readings, reading{t, order, separator, converter})
	}
	add(value.Of(value.Boolean), "", "")
	numbers := []value.Type{value.Of(value.Integer), usualDecimal, fineDecimal, value.Of(value.Number)}
	if isMoney(column.Name) {
		numbers = numbers[1:]
	} else if values == codec.TextValues && isLabel(column.Name) {
		numbers = nil
	}
	for _, t := range numbers {
		for _, separator := range []string{"", ".", ","} {
			add(t, "", separator)
		}
	}
	for _, kind := range []value.Kind{value.Date, value.Datetime} {
		for _, order := range []txn.DateOrder{"", txn.DayFirst, txn.MonthFirst} {
			add(value.Of(kind), order, "")
		}
	}
	return g
}

// A load takes much that a guess must not: as a number 007 would lose its zeros, and as a boolean NO its country.
var (
	plainBoolean = regexp.MustCompile(`(?i)^(true|false)$`)
	plainInteger = regexp.MustCompile(`^-?\d+$`)
	plainNumber  = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	notAQuantity = regexp.MustCompile(`^(\+|-?0\d|\d{19,}$|\d+[eE]\d+$|\d+ \d+( \d+)*$)`)
	fullYear     = regexp.MustCompile(`\d{4}`)
)

func looksLike(kind value.Kind, text []byte) bool {
	switch kind {
	case value.Boolean:
		return plainBoolean.Match(text)
	case value.Date:
		return fullYear.Match(text) && !bytes.ContainsRune(text, ':')
	case value.Datetime:
		return fullYear.Match(text)
	case value.Integer:
		return !notAQuantity.Match(text) && plainInteger.Match(text)
	case value.Number, value.Decimal:
		return !notAQuantity.Match(text)
	case value.String, value.Enum, value.Binary, value.Array, value.Map, value.Struct, value.Any: // never guessed from text
	}
	return false
}

func (g *guess) see(v value.Value) {
	text := bytes.TrimSpace(v.Bytes)
	switch {
	case g.values == codec.TypedValues:
		g.notUTF8 = g.notUTF8 || !utf8.Valid(v.Bytes) || bytes.IndexByte(v.Bytes, 0) >= 0
		return
	case v.State != value.Present || len(text) == 0:
		return
	}
	g.seen = true
	g.count(text)
	convert, quoted := (*value.Converter).Text, false
	if g.values == codec.JSONValues {
		convert, quoted = (*value.Converter).JSON, text[0] == '"'
		g.structured = g.structured || text[0] == '{' || text[0] == '['
	}
	var kind value.Kind
	var likely bool
	var converted value.Value
	g.readings = slices.DeleteFunc(g.readings, func(r reading) bool {
		if r.Kind != kind {
			// JSON that quotes a number or a boolean means text, but for amounts, which are often sent so.
			kind = r.Kind
			likely = !quoted && looksLike(kind, text) ||
				quoted && (kind == value.Date || kind == value.Datetime || kind == value.Decimal && isMoney(g.Name)) && looksLike(kind, text[1:len(text)-1])
		}
		return !likely || convert(r.converter, &converted, text) != nil
	})
}

func (g *guess) count(text []byte) {
	if plainNumber.Match(text) {
		g.numbers++
		return
	}
	if g.others == 0 {
		g.firstOther = string(bytes.Trim(text, `"`))
	}
	g.others++
}

// inferOptions sets an option if the column needs it, and fits only one of its choices.
func (g *guess) inferOptions(options *txn.FormatOptions) {
	if len(g.readings) == 0 {
		return
	}
	first := g.readings[0]
	if slices.ContainsFunc(g.readings, func(r reading) bool { return r.order != first.order || r.separator != first.separator }) {
		return
	}
	options.DateOrder, options.DecimalSeparator = cmp.Or(options.DateOrder, first.order), cmp.Or(options.DecimalSeparator, first.separator)
}

// result is the column's type under the options. It is ambiguous if other options would have made it more than a string.
func (g *guess) result(options txn.FormatOptions) (t value.Type, ambiguous bool) {
	switch {
	case g.values == codec.TypedValues && (g.Type.Kind != value.Binary || g.notUTF8):
		return declarable(g.Type), false
	case g.structured:
		return value.Of(value.Any), false
	case !g.seen:
		return value.Of(value.String), false
	}
	for _, r := range g.readings {
		if r.Kind == value.Boolean || r.Kind.Numeric() && r.separator == options.DecimalSeparator || !r.Kind.Numeric() && r.order == options.DateOrder {
			return r.Type, false
		}
	}
	return value.Of(value.String), len(g.readings) > 0
}
