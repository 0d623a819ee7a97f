package expr

import (
	"fmt"
	"strings"
	"testing"

	"github.com/depot/depot/internal/value"
)

var (
	aString, anInteger, aBoolean = value.Of(value.String), value.Of(value.Integer), value.Of(value.Boolean)
	aDecimal, aDate, anything    = value.Of(value.Decimal), value.Of(value.Date), value.Of(value.Any)

	scope = Scope{
		Properties: map[string]value.Type{
			"name": aString, "age": anInteger, "count": anInteger, "good": aBoolean, "price": aDecimal, "weight": value.Of(value.Number),
			"born": aDate, "seen": value.Of(value.Datetime), "photo": value.Of(value.Binary), "extra": anything, "status": aString,
			"size": {Kind: value.Enum, Name: "Size", Values: []string{"S", "L"}}, "Zip Code": aString, "in": aString,
		},
		Arguments: map[string]value.Type{"status": aString},
	}

	opNames = map[Op]string{
		Add: "+", Subtract: "-", Multiply: "*", Divide: "/", Modulo: "%", Concat: "concat", IsNull: "isNull", Equal: "==", Less: "<",
		LessOrEqual: "<=", And: "and", Or: "or", Not: "not", If: "if", Coalesce: "??", Lower: "lower", Upper: "upper", Trim: "trim",
		Text: "text", Round: "round", DateOf: "day", Now: "now", UUID: "uuid",
	}
)

func tree(n *Node) string {
	switch {
	case n.Op == Literal && n.Value.State != value.Present:
		return "null"
	case n.Op == Literal:
		return string(value.AppendJSON(nil, n.Type.Kind, n.Value))
	case n.Op == Property:
		return n.Name
	case n.Op == Argument:
		return "$" + n.Name
	}
	parts := []string{opNames[n.Op]}
	for _, operand := range n.Operands {
		parts = append(parts, tree(operand))
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func TestTrees(t *testing.T) {
	for source, want := range map[string]string{
		"1 + 2 * -age":                    "integer (+ 1 (* 2 (- 0 age)))",
		"age / 2":                         "decimal (/ age 2)",
		"round(age / 3, 2)":               "decimal (round (/ age 3) 2)",
		"round(age, 2)":                   "integer age",
		"count % 2":                       "integer (% count 2)",
		"price * weight":                  "number (* price weight)",
		"'é' + 0.1000000000000000000001":  `string (concat "é" (text 0.1000000000000000000001))`,
		"1_0e-3":                          "decimal 0.010",
		"age + 1 + name":                  "string (concat (text (+ age 1)) name)",
		"name + null":                     "string (concat name null)",
		"this['Zip Code'] + this.in":      "string (concat Zip Code in)",
		"this.status == status":           "boolean (== status $status)",
		"name != null":                    "boolean (not (isNull name))",
		"!good || age > 3 &&\n age <= 9":  "boolean (or (not good) (and (< 3 age) (<= age 9)))",
		"size in ['S', null]":             `boolean (or (== size "S") (isNull size))`,
		"age not in []":                   "boolean (not false)",
		"born >= '2024-01-05'":            `boolean (<= "2024-01-05" born)`,
		"born < sys.now()":                "boolean (< born (now))",
		"good ? age : null":               "integer (if good age null)",
		"size ?? 'unknown'":               `string (?? size "unknown")`,
		"age + count ?? 0":                "integer (+ age (?? count 0))",
		"upper(trim(name)) + lower(size)": "string (concat (upper (trim name)) (lower size))",
		"sys.uuidv4()":                    "string (uuid)",
	} {
		n, err := Parse(source, scope, anything)
		if err != nil {
			t.Errorf("%s: %v", source, err)
		} else if got := fmt.Sprint(n.Type, " ", tree(n)); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", source, got, want)
		}
	}
}

func TestWantedType(t *testing.T) {
	for _, c := range []struct {
		source string
		want   value.Type
		tree   string
	}{
		{"age", aString, "(text age)"},
		{"sys.now()", aDate, "(day (now))"},
		{"'2024-01-05'", aDate, `"2024-01-05"`},
		{"price", anInteger, "price"},
		{"name", anInteger, "it gives string where integer is needed"},
		{"age", aBoolean, "it gives integer where boolean is needed"},
		{"'XL'", scope.Properties["size"], `"XL" is not one of S, L`},
		{"extra", aString, "any cannot be used as text"},
	} {
		n, err := Parse(c.source, scope, c.want)
		got := fmt.Sprint(err)
		if err == nil {
			got = tree(n)
		}
		if got != c.tree {
			t.Errorf("%s as %s: got %s, want %s", c.source, c.want, got, c.tree)
		}
	}
}

func TestMistakes(t *testing.T) {
	for source, want := range map[string]string{
		" ":                        "it is empty",
		"age +":                    "at character",
		"name = 'Rex'":             "this is not SQL",
		"good AND age > 1":         "this is not SQL",
		"name is null":             "this is not SQL",
		"this.nmae":                `unknown name "nmae"; did you mean "name"?`,
		"name == Rex":              `unknown name "Rex"`,
		"nmae in []":               `unknown name "nmae"`,
		"this.extra.city":          "not something that an expression can do",
		"now()":                    "expressions have no now(); they have",
		"name.lower()":             "expressions have no name.lower()",
		"age ** 2":                 "expressions have no **",
		"round(price)":             "takes a number and its places",
		"round(name, 1)":           "takes a number and its places",
		"round(price, age)":        "from 0 to 18",
		"round(price, -1)":         "from 0 to 18",
		"round(price, 19)":         "from 0 to 18",
		"lower(age)":               "lower() takes one string",
		"sys.now(1)":               "takes no arguments",
		"name - 1":                 "- needs numbers, and got string and integer",
		"born + 1":                 "+ needs numbers",
		"name || '!'":              "|| needs a boolean, and got string",
		"age ? 1 : 2":              "?: needs a boolean",
		"good ? 1 : 'a'":           "integer and string do not go together",
		"age == '3'":               "do not go together",
		"size == 'XL'":             `"XL" is not one of S, L`,
		"born < 'yesterday'":       "yesterday",
		"good < true":              "boolean has no order",
		"name + photo":             "binary cannot be used as text",
		"age in 1..3":              "in needs a list",
		`'\x00'`:                   "no NUL",
		"99999999999999999999":     "at character",
		"status == status && good": "write this.status",

		strings.Repeat("(", 1<<20): "longer than 64 KiB",
		strings.Repeat("(", 60) + "good" + strings.Repeat(" in [true, false])", 60):         "too complex",
		strings.Repeat("(", 60) + "good" + strings.Repeat(" == true)", 60):                  "too complex",
		strings.Repeat("1 < (", 60) + "1" + strings.Repeat(" < 2 ? 1 : 2) < 3 ? 1 : 2", 60): "too complex",
	} {
		if _, err := Parse(source, scope, anything); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s\ngot  %v\nwant %s", source, err, want)
		}
	}
}

func TestBindLeavesTheOriginal(t *testing.T) {
	n, err := Parse("lower(name) == status", scope, aBoolean)
	if err != nil {
		t.Fatal(err)
	}
	bound := n.Bind(map[string]*Node{"status": Constant(aString, value.Value{State: value.Present, Bytes: []byte("x")})})
	if got := tree(bound) + tree(n); got != `(== (lower name) "x")(== (lower name) $status)` {
		t.Error(got)
	}
	if !n.Reads("name") || n.Reads("status") || !n.ReadsRow() || (*Node)(nil).ReadsRow() {
		t.Error("the expression reads name, and no other property")
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"age > 1.5 ? name + 'é' : (size ?? null)", "!(born in ['2024-01-05']) && -weight % 2 != price", "lower(this['Zip Code'])"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if n, err := Parse(source, scope, aString); err == nil && !n.Type.Kind.Textual() {
			t.Errorf("%s gives %s", tree(n), n.Type)
		}
	})
}
