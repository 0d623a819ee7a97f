package codec

import (
	"strings"
	"unicode/utf8"

	"github.com/depot/depot/internal/txn"
)

// CheckOptions refuses options that make no sense in any format.
func CheckOptions(options txn.FormatOptions) error {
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
