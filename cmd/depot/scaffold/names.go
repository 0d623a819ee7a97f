package scaffold

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/catalog"
)

// Postgres allows 63 bytes. This leaves room for a prefix, a number or __history.
const longestName = 50

var word = regexp.MustCompile(`[\pL\pN]+`)

// words splits Customer ID, customer_id and customerId alike.
func words(name string) []string { return word.FindAllString(catalog.LowerSnake.Render(name), -1) }

func capitalised(words []string) string {
	var name strings.Builder
	for _, w := range words {
		letters := []rune(w)
		letters[0] = unicode.ToUpper(letters[0])
		name.WriteString(string(letters))
	}
	return name.String()
}

func camelCase(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[0] + capitalised(words[1:])
}

func startsWithLetter(word string) bool { return unicode.IsLetter([]rune(word)[0]) }

func shortened(words []string) []string {
	joined := strings.Join(words, "_")
	return word.FindAllString(strings.ToValidUTF8(joined[:min(len(joined), longestName)], ""), -1)
}

// schemaName leaves out the numbers in a name such as orders-2026-12-30.
func schemaName(name string) string {
	kept := slices.DeleteFunc(words(name), func(w string) bool { return !startsWithLetter(w) })
	if len(kept) == 0 {
		return "Sample"
	}
	return capitalised(shortened(kept))
}

// tableSchemaName keeps the numbers, which tell sales_2025 from sales_2026.
func tableSchemaName(table string) string {
	parts := shortened(words(table))
	if len(parts) == 0 || !startsWithLetter(parts[0]) {
		parts = slices.Insert(parts, 0, "table")
	}
	return capitalised(parts)
}

// namer gives each column of a file a property name that a package accepts, and that no other column has.
type namer struct {
	// taken is by folded name.
	taken map[string]bool
}

var systemNames = []string{catalog.ID, catalog.Version, catalog.Created, catalog.Updated, "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

func (n namer) name(column string) string {
	parts := shortened(words(column))
	switch {
	case len(parts) == 0 || !startsWithLetter(parts[0]):
		parts = slices.Insert(parts, 0, "column")
	case slices.Contains(systemNames, strings.Join(parts, "")):
		parts = slices.Insert(parts, 0, "source")
	}
	name := camelCase(parts)
	for i := 2; n.taken[binding.Fold(name)]; i++ {
		name = camelCase(parts) + strconv.Itoa(i)
	}
	n.taken[binding.Fold(name)] = true
	return name
}

func lastWordIn(name string, choices ...string) bool {
	parts := words(name)
	return len(parts) > 0 && slices.Contains(choices, parts[len(parts)-1])
}

// isLabel reports whether a column's digits are a name for something, which the next file may write as 007 or A12.
func isLabel(name string) bool {
	return lastWordIn(name, "zip", "zipcode", "postcode", "code", "phone", "mobile", "fax", "sku", "ean", "upc", "isbn", "ssn", "no", "number")
}

// isMoney reports whether a column is likely to have cents, though the sample may show none.
func isMoney(name string) bool {
	return lastWordIn(name, "price", "amount", "total", "subtotal", "cost", "fee", "tax", "balance", "salary", "revenue", "discount", "usd", "eur", "gbp")
}

func isIdentifier(name string) bool {
	return lastWordIn(name, "id", "key", "uuid", "guid", "sku", "code", "no", "number")
}
