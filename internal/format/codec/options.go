package codec

import (
	"strings"
	"unicode/utf8"

	"github.com/depot/depot/internal/txn"
)

// Backslash is the one escape that a CSV file may have, beside the doubled quote.
const Backslash = `\`

// maxFooterRows bounds how many rows a reader holds back.
const maxFooterRows = 1000

// CheckOptions refuses options that make no sense, and those that a format could ignore only by loading the wrong rows.
func CheckOptions(format Codec, options txn.FormatOptions) error {
	if e := options.Escape; e != "" && e != Backslash && e != `"` {
		return txn.Errorf(txn.InvalidRequest, `The escape %s must be a backslash, which JSON writes as "\\"`, txn.Quote(e))
	}
	if options.Escape == Backslash && options.Delimiter == Backslash {
		return txn.Errorf(txn.InvalidRequest, "A backslash cannot be both the delimiter and the escape")
	}
	if n := options.FooterRows; n != nil && (*n < 0 || *n > maxFooterRows) {
		return txn.Errorf(txn.InvalidRequest, "footerRows must be from 0 to %d", maxFooterRows)
	}
	if n := options.FooterRows; n != nil && *n > 0 && format.Values != TextValues {
		return txn.Errorf(txn.InvalidRequest, "Only CSV and XLSX files have footerRows")
	}
	if options.Rows != "" && format.Name != "" && format.Values != JSONValues {
		return txn.Errorf(txn.InvalidRequest, "Only JSON has formatOptions.rows")
	}
	if d := Delimiter(options); d != "" && (utf8.RuneCountInString(d) != 1 || strings.ContainsAny(d, "\"\r\n\x00")) {
		return txn.Errorf(txn.InvalidRequest, "The delimiter %s must be one character, and not a quote or a line end", txn.Quote(d))
	}
	if s := options.DecimalSeparator; s != "" && s != "." && s != "," {
		return txn.Errorf(txn.InvalidRequest, `The decimalSeparator %s must be "." or ","`, txn.Quote(s))
	}
	if _, err := LocaleOf(options); err != nil {
		return err
	}
	_, err := encodingNamed(options.Encoding)
	return err
}

// Delimiter is the one that options set, if any. It also takes a literal \t, which is what single-quoted YAML makes of a tab.
func Delimiter(options txn.FormatOptions) string {
	if options.Delimiter == `\t` {
		return "\t"
	}
	return options.Delimiter
}
