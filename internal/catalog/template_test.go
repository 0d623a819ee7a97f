package catalog

import (
	"strings"
	"testing"

	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/test/seed"
)

// filled parses SQL that may use @{t} and ${a}, and puts <table> and <value> in their places.
func filled(sql string, engine Engine, table, argument string) (string, error) {
	template, err := parseTemplate(sql, engine, map[string]*Schema{"t": {}}, []value.Column{{Name: "a"}})
	var text strings.Builder
	for _, fragment := range template {
		text.WriteString(fragment.Text)
		switch {
		case fragment.Schema != nil:
			text.WriteString(table)
		case fragment.Argument != "":
			text.WriteString(argument)
		}
	}
	return text.String(), err
}

func TestTemplate(t *testing.T) {
	for sql, want := range map[string][2]string{ // on Postgres and on Snowflake; empty if refused
		"@{ t } ${a};\n":           {"T V", "T V"},
		"nextval('@{t}') '${b}'":   {"nextval('T') '${b}'", "nextval('T') '${b}'"},
		"1; -- it's ${b}":          {"1", "1"},
		"1 -- x\r${a}":             {"1  \rV", "1  \rV"},
		"1 // ${a}":                {"1 // V", "1"},
		"/* /* */ ${a} /**/ */ 1":  {"  1", "  V   */ 1"},
		`'\' ${a} '`:               {},
		`'\' ${a} '\'`:             {`'\' V '\'`, ""},
		`E'\'' ${a}`:               {`E'\'' V`, `E'\'' V`},
		`date'\' ${a}`:             {`date'\' V`, ""},
		"$x$ ${a} $x$":             {"", "$x$ V $x$"},
		"$$ ${a} $$":               {},
		"$x$ $$ ' $x$ ${a}":        {"$x$ $$ ' $x$ V", ""},
		"a$x$ ${a} b$x$ $1 n${a}":  {"a$x$ V b$x$ $1 nV", "a$x$ V b$x$ $1 nV"},
		`"${a}"`:                   {},
		`'{"k": ${a}}'`:            {},
		"${a":                      {},
		strings.Repeat("/* ", 1e5): {},
	} {
		for i, engine := range []Engine{Postgres, Snowflake} {
			if got, err := filled(sql, engine, "T", "V"); got != want[i] || (err != nil) != (want[i] == "") {
				t.Errorf("%.40q on %s: got %q, %v; want %q", sql, engine, got, err, want[i])
			}
		}
	}
}

// SQL is put together from pieces whose meaning is known, so the test knows which placeholders are bare.
func TestOnlyBareArgumentsAreFilled(t *testing.T) {
	random := seed.Rand(t, 6)
	for range 5000 {
		engine := []Engine{Postgres, Snowflake}[random.IntN(2)]
		inside := func(pieces ...string) string {
			return randomText(random, 6, append(pieces, " x ", " -- ", " $1 ", " x ", " ${a} ")...)
		}
		sql, want, refused := "SELECT", "SELECT", false
		for range 1 + random.IntN(5) {
			var piece, becomes string
			switch random.IntN(7) {
			case 0:
				piece, becomes = "${a}", "V"
			case 1:
				piece, becomes = "--"+inside("'", `"`, "/*", "$$")+"\n", " \n"
			case 2:
				piece, becomes = "/*"+inside("'", `"`, "\n", "$$")+"*/", " "
			case 3:
				piece = "'" + inside("''", `"`, `\\`, "/*", "$$") + "'"
			case 4:
				piece = "e'" + inside("''", `\'`, `\\`, "\n") + "'"
			case 5:
				piece = `"` + inside("'", `""`, `\`) + `"`
			default:
				piece = "$$" + inside("'", `"`, `\`, "/*") + "$$"
			}
			if becomes == "" {
				becomes, refused = piece, refused || strings.Contains(piece, "${a}")
			}
			sql, want = sql+" "+piece, want+" "+becomes
		}
		if got, err := filled(sql+" end", engine, "T", "V"); refused != (err != nil) || !refused && got != want+" end" {
			t.Fatalf("%q on %s: got %q, %v; want %q, or refused: %v", sql, engine, got, err, want, refused)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("SELECT e'\\'', \"a\" /* ${a} */ FROM @{t} WHERE n > ${a} -- '\n;", true)
	f.Add("DO $x$ @{t} $x$ // $$", false)
	f.Fuzz(func(t *testing.T, sql string, postgres bool) {
		engine := map[bool]Engine{true: Postgres, false: Snowflake}[postgres]
		// Without its comments, the SQL must have its arguments in the same places.
		once, err := filled(sql, engine, "@{t}", "${a}")
		if err != nil {
			return
		}
		want, _ := filled(sql, engine, "T", "V")
		if got, err := filled(once, engine, "T", "V"); err != nil || got != want {
			t.Errorf("%q became %q, and then %q, %v", sql, want, got, err)
		}
	})
}
