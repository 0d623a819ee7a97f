package catalog

import (
	"strings"
	"unicode"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Naming is how a package's names are written in the database.
type Naming string

// The strategies.
const (
	LowerSnake  Naming = "LOWER_SNAKE"
	UpperSnake  Naming = "UPPER_SNAKE"
	AsSpecified Naming = "AS_SPECIFIED"
)

// Namings lists them.
var Namings = []Naming{LowerSnake, UpperSnake, AsSpecified}

// UnmarshalText ignores case.
func (n *Naming) UnmarshalText(text []byte) error { return txn.OneOf(n, string(text), Namings) }

// Render is a property's name as a column: imageURLPath is image_url_path in LOWER_SNAKE.
func (n Naming) Render(name string) string {
	switch n {
	case LowerSnake:
		return strings.ToLower(snake(name))
	case UpperSnake:
		return strings.ToUpper(snake(name))
	case AsSpecified:
	}
	return name
}

// qualified renders a dotted name as one identifier.
func (n Naming) qualified(name string) string { return n.Render(strings.ReplaceAll(name, ".", "_")) }

func snake(name string) string {
	var out strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) {
			before := runes[i-1]
			endsAcronym := unicode.IsUpper(before) && i+1 < len(runes) && unicode.IsLower(runes[i+1])
			if unicode.IsLower(before) || unicode.IsDigit(before) || endsAcronym {
				out.WriteByte('_')
			}
		}
		if r == ' ' || r == '-' {
			r = '_'
		}
		out.WriteRune(r)
	}
	return out.String()
}

// longestName is in bytes.
func (e Engine) longestName() int {
	if e == Snowflake {
		return 255
	}
	return 63
}

func (e Engine) defaultNaming() Naming {
	if e == Snowflake {
		return UpperSnake
	}
	return LowerSnake
}

// SameName reports whether two names differ only in case, spaces, _ and -.
func SameName(a, b string) bool { return nameKey(a) == nameKey(b) }

func nameKey(name string) string { return string(value.AppendFoldedName(nil, []byte(name))) }
