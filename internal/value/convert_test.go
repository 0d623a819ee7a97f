package value

import (
	"errors"
	"flag"
	"math"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
)

// TestMain fixes the property tests' seed. -rapid.seed=0 draws a new one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

var (
	money   = Type{Kind: Decimal, Precision: 12, Scale: 3}
	size    = Type{Kind: Enum, Name: "t.Size", Values: []string{"SMALL", "LARGE"}}
	address = Type{Kind: Struct, Name: "t.Address", Fields: []Field{
		{Name: "city", Type: Of(String), Required: true},
		{Name: "zipCode", Type: Of(String)},
		{Name: "floor", Type: Of(Integer), Default: Value{State: Present, Int: 1}},
	}}
)

func arrayOf(t Type) Type { return Type{Kind: Array, Element: &t} }

func mapOf(t Type) Type { return Type{Kind: Map, Element: &t} }

// expect compares a conversion with its canonical text, "null", or "!" and a part of the reason.
func expect(t *testing.T, typ Type, input string, v Value, err error, want string) {
	t.Helper()
	got := "null"
	if v.State == Present {
		got = string(AppendText(nil, typ, v))
	}
	if reason, refused := strings.CutPrefix(want, "!"); refused {
		if err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s from %.80q: got %.80q, %v; want a refusal with %q", typ, input, got, err, reason)
		}
	} else if err != nil || got != want {
		t.Errorf("%s from %.80q: got %.80q, %v; want %q", typ, input, got, err, want)
	}
}

func expectTexts(t *testing.T, typ Type, locale Locale, cases map[string]string) {
	t.Helper()
	c := NewConverter(typ)
	for input, want := range cases {
		c.Reset(locale)
		var v Value
		err := c.Text(&v, []byte(input))
		expect(t, typ, input, v, err, want)
	}
}

func expectJSON(t *testing.T, typ Type, cases map[string]string) {
	t.Helper()
	for input, want := range cases {
		v, err := FromJSON(typ, []byte(input))
		expect(t, typ, input, v, err, want)
	}
}

func TestScalarsFromJSON(t *testing.T) {
	expectJSON(t, Of(String), map[string]string{
		`1.10`: "1.10", `true`: "true", `" a\n\u00e9"`: " a\né", `""`: "", ` null `: "null", `"\\u0000"`: `\u0000`,
		`"a\u0000"`: "!NUL", `{}`: "!found an object", `[1]`: "!found an array", `"\ud800"`: "!not JSON", ``: "!not JSON", `1 2`: "!not JSON",
	})
	expectJSON(t, size, map[string]string{`"SMALL"`: "SMALL", `"small"`: `!"small" is not one of SMALL, LARGE`, `""`: "!one of"})
	expectJSON(t, Of(Integer), map[string]string{`3`: "3", `3.0`: "3", `"3"`: "3", `3.5`: "!whole", `true`: "!expected integer", `""`: "!not a number"})
	expectJSON(t, Of(Boolean), map[string]string{`true`: "true", `0`: "false", `"Yes"`: "true", `2`: "!not a boolean"})
	expectJSON(t, Of(Date), map[string]string{`"2024-03-05"`: "2024-03-05", `20240305`: "!bare number"})
	expectJSON(t, Of(Binary), map[string]string{`"+/8="`: `\xfbff`, `"-_8"`: `\xfbff`, `"\\xfbff"`: `\xfbff`, `""`: `\x`, `"a!"`: "!Base64", `1234`: "!expected binary"})
}

func TestBlankTextIsNullExceptInAString(t *testing.T) {
	expectTexts(t, Of(String), Locale{}, map[string]string{"": "", " a ": " a "})
	expectTexts(t, size, Locale{}, map[string]string{"": "null", " LARGE ": "LARGE"})
	expectTexts(t, Of(Boolean), Locale{}, map[string]string{" ": "null", "T": "true", "\u00A0FALSE ": "false", "n": "false", "maybe": "!boolean"})
	expectTexts(t, Of(Any), Locale{}, map[string]string{"": "null", "null": "null", ` [1, "a b"] `: `[1,"a b"]`, "hello": "!not JSON"})
}

func TestStructuredValues(t *testing.T) {
	expectJSON(t, arrayOf(Of(Integer)), map[string]string{
		`[ 1, "2", 3.0, null ]`: `[1,2,3,null]`, `[]`: `[]`, `[1, 2.5]`: "!in element 2", `{}`: "!expected array of integer", `"[1]"`: "!found the text",
	})
	expectJSON(t, arrayOf(Of(Number)), map[string]string{
		`[0.12345678901234567890, "1,5", "NaN"]`: `[0.12345678901234567890,1.5,"NaN"]`, `[1e400]`: "!range", `[0e999999999]`: "!exponent",
	})
	expectJSON(t, mapOf(Of(Datetime)), map[string]string{
		`{"a\"": "5 Mar 2024 10:00 +01:00"}`: `{"a\"":"2024-03-05T09:00:00Z"}`, `{"a": 1}`: `!under "a"`, `{"\u0000": null}`: "!NUL",
		`{"a": null, "\u0061": null}`: `!"a" occurs twice`,
	})
	expectJSON(t, arrayOf(address), map[string]string{
		`[{"CITY": "X", "Zip Code": 1, "other": 2}, {"city": "Y", "floor": null}]`: `[{"city":"X","zipCode":"1","floor":1},{"city":"Y","floor":null}]`,

		`[{"zipCode": "1"}]`: "!requires a value for city", `[{"city": null}]`: "!requires a value for city", `[{"city": "X", "City": "Y"}]`: "!two keys",
	})
	expectJSON(t, Of(Any), map[string]string{
		`{ "n": 1234567890123456789012, "s": "\\u0000 \" ]" }`: `{"n":1234567890123456789012,"s":"\\u0000 \" ]"}`,

		`[-1e308]`: `[-1e308]`, `[1e999999999]`: "!exponent", `-1e-99999999999999999999`: "!exponent", `["\u0000"]`: "!NUL", strings.Repeat("1", 20_000): "!digits",
	})
}

func TestNestingIsLimited(t *testing.T) {
	for depth, want := range map[int]error{txn.MaxDepth: nil, txn.MaxDepth + 1: ErrTooDeep, 100_000: ErrTooDeep} {
		if _, err := FromJSON(Of(Any), []byte(strings.Repeat("[", depth)+strings.Repeat("]", depth))); !errors.Is(err, want) {
			t.Errorf("depth %d: got %v, want %v", depth, err, want)
		}
	}
}

func TestTypedValues(t *testing.T) {
	text := func(s string) Value { return Value{State: Present, Bytes: []byte(s)} }
	whole := func(n int64) Value { return Value{State: Present, Int: n} }
	float := func(f float64) Value { return Value{State: Present, Float: f} }
	for _, c := range []struct {
		from Kind
		v    Value
		to   Type
		want string
	}{
		{Integer, whole(9007199254740993), Of(String), "9007199254740993"},
		{Integer, whole(1), Of(Boolean), "true"},
		{Integer, whole(19787), Of(Date), "!bare number"},
		{Number, float(1<<53 - 1), Of(Integer), "9007199254740991"},
		{Number, float(1 << 53), Of(Integer), "!2^53"},
		{Number, float(1 << 63), Of(Integer), "!64-bit"},
		{Number, float(3.5), Of(Integer), "!whole"},
		{Number, float(0.1), money, "0.1"},
		{Number, float(math.NaN()), money, "!not a number"},
		{Decimal, text("1.234000"), money, "1.234"},
		{Decimal, text("1.2345"), money, "!rounded"},
		{Date, whole(-1), Of(Datetime), "1969-12-31T00:00:00Z"},
		{Datetime, whole(1), Of(Date), "!time of day"},
		{Date, whole(0), Of(Any), `"1970-01-01"`},
		{Binary, text("é"), Of(String), "é"},
		{Binary, text("\xff"), Of(String), "!UTF-8"},
		{String, text("a\x00"), Of(String), "!NUL"},
		{String, text(`["1"]`), arrayOf(Of(Integer)), "[1]"},
		{String, text(`{"a": 1}`), Of(Any), `{"a":1}`},
		{String, text(`[draft]`), Of(Any), `"[draft]"`},
		{String, text(`12`), Of(Any), `"12"`},
		{Any, text(`"12"`), Of(Integer), `12`},
	} {
		converter := NewConverter(c.to)
		converter.Reset(Locale{DecimalSeparator: ','}) // which is about text, and must not touch these
		var v Value
		err := converter.Typed(&v, c.from, &c.v)
		expect(t, c.to, c.from.String(), v, err, c.want)
	}
}

func TestFoldedNames(t *testing.T) {
	for name, want := range map[string]string{
		"Customer ID": "customerid", "CUSTOMER_ID": "customerid", "größe-1": "größe1", "_DELETED": "_deleted", "deleted": "deleted", "__deleted": "deleted",
	} {
		if got := string(AppendFoldedName(nil, []byte(name))); got != want {
			t.Errorf("%q folds to %q, want %q", name, got, want)
		}
	}
}

// FuzzConvert holds that whatever is accepted has a canonical text which means the same.
func FuzzConvert(f *testing.F) {
	types := []Type{
		Of(Integer), Of(Number), money, Of(Decimal), Of(Boolean), Of(Date), Of(Datetime), Of(Binary), Of(Any), mapOf(arrayOf(money)), arrayOf(address),
	}
	for _, seed := range []string{
		"-1.5e3", "(1.234,50 €)", "1 234", "2024-03-05T10:15:00.5Z", "Tue Mar 5 10:15:00 UTC 2024", "25.12.2024 3:15 PM +01:00", "AQ==",
		`{"a":[1,"2,5"]}`, `[{"City":"\u00e9"}]`,
	} {
		f.Add(seed, uint8(0))
	}
	f.Fuzz(func(t *testing.T, input string, style uint8) {
		for _, typ := range types {
			c := NewConverter(typ)
			c.Reset([]Locale{{}, {PointMayGroup: true, DateOrder: txn.DayFirst}, {DecimalSeparator: ','}}[style%3])
			var v Value
			err := c.Text(&v, []byte(strings.ToValidUTF8(input, "?")))
			if err != nil || v.State != Present {
				continue
			}
			want := AppendText(nil, typ, v)
			again, err := FromJSON(typ, AppendJSON(nil, typ.Kind, v))
			expect(t, typ, input, again, err, string(want))
			again, err = FromText(typ, want)
			expect(t, typ, input, again, err, string(want))
		}
	})
}
