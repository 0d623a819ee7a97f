package txn

import (
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// FormatOptions say how to read what is ambiguous in a file.
type FormatOptions struct {
	// Delimiter is the character between CSV fields.
	Delimiter string `json:"delimiter,omitzero"`
	// Encoding is the name of the text encoding, such as windows-1252.
	Encoding string `json:"encoding,omitzero"`
	// Null is the bare CSV fields that stand for null, beside the empty one.
	Null      Texts     `json:"null,omitzero"`
	DateOrder DateOrder `json:"dateOrder,omitzero"`
	// DecimalSeparator is "." or ",".
	DecimalSeparator string `json:"decimalSeparator,omitzero"`

	// Escape is a backslash if that escapes a quote in a CSV field.
	Escape string `json:"escape,omitzero"`
	// Quote is NONE if a CSV file quotes no field.
	Quote Quoting `json:"quote,omitzero"`
	// FooterRows is how many rows at the end of a file are not data. With 0, a last row that looks like a total is data.
	FooterRows *int `json:"footerRows,omitzero"`
	// Sheet is the one to read of a workbook. It defaults to the first that is visible.
	Sheet string `json:"sheet,omitzero"`
	// Rows is the dotted path of the array that holds a JSON document's rows.
	Rows string `json:"rows,omitzero"`

	// Binary is how text spells bytes.
	Binary BinaryEncoding `json:"binary,omitzero"`
	// EpochUnit reads a number as a time since 1970.
	EpochUnit EpochUnit `json:"epochUnit,omitzero"`
	// TimeZone is that of the times that have none, such as Europe/Oslo. It defaults to UTC.
	TimeZone string `json:"timeZone,omitzero"`
	// Round rounds a number to its decimal's scale, in place of refusing it.
	Round bool `json:"round,omitzero"`
}

// IsZero reports whether no option is set.
func (o FormatOptions) IsZero() bool { return reflect.ValueOf(o).IsZero() }

// Texts is a string, or a list of them.
type Texts []string

// UnmarshalJSONFrom takes an empty string for none.
func (t *Texts) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '[' {
		return json.UnmarshalDecode(decoder, (*[]string)(t))
	}
	var one string
	err := json.UnmarshalDecode(decoder, &one)
	*t = nil
	if one != "" {
		*t = Texts{one}
	}
	return err
}

// MarshalJSONTo writes one as a string, as the fingerprints in ledgers have it.
func (t Texts) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if len(t) == 1 {
		return json.MarshalEncode(encoder, t[0])
	}
	return json.MarshalEncode(encoder, []string(t))
}

// Quoting says whether a CSV file quotes fields.
type Quoting string

// NoQuotes makes a quote an ordinary character.
const NoQuotes Quoting = "NONE"

// BinaryEncoding is a way to spell bytes in text.
type BinaryEncoding string

// The encodings.
const (
	Hex    BinaryEncoding = "HEX"
	Base64 BinaryEncoding = "BASE64"
)

// EpochUnit is what a time since 1970 counts.
type EpochUnit string

// The units.
const (
	Seconds EpochUnit = "SECONDS"
	Millis  EpochUnit = "MILLIS"
	Micros  EpochUnit = "MICROS"
	Nanos   EpochUnit = "NANOS"
)

// ExtraColumns is what to do with a source's column that fills no property.
type ExtraColumns string

// The choices. ReportExtra is the default.
const (
	ReportExtra ExtraColumns = "REPORT"
	IgnoreExtra ExtraColumns = "IGNORE"
	FailExtra   ExtraColumns = "FAIL"
)

// The values of each closed set of names.
var (
	Quotings            = []Quoting{NoQuotes}
	BinaryEncodings     = []BinaryEncoding{Hex, Base64}
	EpochUnits          = []EpochUnit{Seconds, Millis, Micros, Nanos}
	ExtraColumnsChoices = []ExtraColumns{ReportExtra, IgnoreExtra, FailExtra}
)

// UnmarshalText ignores case.
func (q *Quoting) UnmarshalText(text []byte) error { return OneOf(q, string(text), Quotings) }

// UnmarshalText ignores case.
func (b *BinaryEncoding) UnmarshalText(text []byte) error {
	return OneOf(b, string(text), BinaryEncodings)
}

// UnmarshalText ignores case.
func (e *EpochUnit) UnmarshalText(text []byte) error { return OneOf(e, string(text), EpochUnits) }

// UnmarshalText ignores case.
func (e *ExtraColumns) UnmarshalText(text []byte) error {
	return OneOf(e, string(text), ExtraColumnsChoices)
}
