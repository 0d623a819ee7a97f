package catalog

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/depot/depot/test/seed"
)

func randomText(random *rand.Rand, most int, pieces ...string) string {
	var text strings.Builder
	for range 1 + random.IntN(most) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestSpell(t *testing.T) {
	for name, want := range map[string]string{
		"customerId": "customer_id", "imageURLPath": "image_url_path", "line1": "line1", "line1Text": "line1_text", "URL": "url",
		"Customer ID": "customer_id", "already_snake": "already_snake", "e-mail": "e_mail", "überÄrger": "über_ärger", "名前": "名前",
	} {
		if lower, upper := LowerSnake.Render(name), UpperSnake.Render(name); lower != want || upper != strings.ToUpper(want) || AsSpecified.Render(name) != name {
			t.Errorf("%s is %s and %s, want %s", name, lower, upper, want)
		}
	}
}

// A table that Depot made, dumped to a file, must load back into the same properties.
func TestColumnsStillMatchTheirProperties(t *testing.T) {
	random := seed.Rand(t, 2)
	for range 5000 {
		name := randomText(random, 10, "a", "b", "X", "Y", "1", "_", "-", " ", "é", "É", "名")
		lower, upper := LowerSnake.Render(name), UpperSnake.Render(name)
		if !SameName(name, lower) || !SameName(name, upper) || LowerSnake.Render(lower) != lower || strings.ToLower(upper) != lower {
			t.Fatalf("%q is %q and %q", name, lower, upper)
		}
	}
}

func on(engine Engine) *Dataset { return &Dataset{SQLName: "DB", Location: &Location{Engine: engine}} }

func TestParseTable(t *testing.T) {
	for path, want := range map[string][2]string{ // on Postgres and on Snowflake; empty if refused
		"Orders":          {"orders", ""},
		`Shop."Or.ders"`:  {"shop.Or.ders", "DB.SHOP.Or.ders"},
		"a.b.Éa":          {"", "A.B.ÉA"},
		"a.ÉA":            {"a.Éa", "DB.A.ÉA"},
		"a..b":            {},
		"a.b.":            {},
		`a.""`:            {},
		"a.b; DROP TABLE": {},
		"a.b\n":           {},
	} {
		for i, engine := range []Engine{Postgres, Snowflake} {
			if table, err := on(engine).ParseTable(path); table.String() != want[i] || (err != nil) != (want[i] == "") {
				t.Errorf("%q on %s: got %s, %v; want %s", path, engine, table, err, want[i])
			}
		}
	}
}

func TestQuotedTableNamesAreTakenExactly(t *testing.T) {
	random := seed.Rand(t, 4)
	part := func() string { return randomText(random, 8, "a", "B", `"`, ".", " ", "'", "\n", "é") }
	quoted := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
	for range 2000 {
		want := TableName{Schema: part(), Name: part()}
		if got, err := on(Postgres).ParseTable(quoted(want.Schema) + "." + quoted(want.Name)); got != want {
			t.Fatalf("got %#v, %v; want %#v", got, err, want)
		}
	}
}
