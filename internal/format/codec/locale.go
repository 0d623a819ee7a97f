package codec

import (
	"slices"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// LocaleOf is how the options say that values are written. It refuses a zone that it does not know.
func LocaleOf(options txn.FormatOptions) (value.Locale, error) {
	locale := value.Locale{DateOrder: options.DateOrder, Round: options.Round, Binary: options.Binary, EpochUnit: options.EpochUnit}
	if separator := options.DecimalSeparator; separator != "" {
		locale.DecimalSeparator = separator[0]
	}
	if name := options.TimeZone; name != "" {
		zone, ok := value.LoadZone(name)
		if !ok {
			return locale, txn.Errorf(txn.InvalidRequest, "The timeZone %s is unknown; use an IANA name, such as Europe/Oslo", txn.Quote(name))
		}
		locale.Zone = zone
	}
	return locale, nil
}

// MakesID reports whether the i-th field is an id, or a part of one. A record has none: its fields are all
// properties, though each of them Identifies.
func (s *Spec) MakesID(i int) bool {
	return s.Fields[i].Identifies && slices.ContainsFunc(s.Fields, func(f Field) bool { return f.Identifies && !f.Property })
}
