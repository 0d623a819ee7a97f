package value

import (
	"math/big"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPlainNumbers(t *testing.T) {
	expectTexts(t, Of(Integer), Locale{}, map[string]string{
		"007": "7", "+3": "3", "1.5e3": "1500", "-0.0": "0", "0e999999999": "0", "9007199254740993.0": "9007199254740993",
		"9223372036854775807": "9223372036854775807", "-9223372036854775808": "-9223372036854775808",
		"9223372036854775808": "!64-bit", "18446744073709551617": "!64-bit", "1e999999999": "!64-bit", "1e-999999999": "!whole",
		"0x10": "!not a number", "1_000": "!not a number", "1e": "!not a number", "-": "!not a number", ".": "!not a number", "NaN": "!not a number",
	})
	expectTexts(t, money, Locale{}, map[string]string{
		"1.50": "1.50", ".5": "0.5", "5.": "5", "-0.00": "0.00", "1.2300000": "1.230", "12e-3": "0.012", "1e8": "100000000",
		"1e9": "!too large", "0.0001": "!rounded", "1e999999999": "!too large",
	})
	expectTexts(t, Type{Kind: Decimal, Precision: 2, Scale: 2}, Locale{}, map[string]string{"0.99": "0.99", "0": "0", "1": "!too large"})
	expectTexts(t, Of(Decimal), Locale{}, map[string]string{"1e40": "10000000000000000000000000000000000000000", "1e999999999": "!exponent"})
	expectTexts(t, Of(Number), Locale{}, map[string]string{
		"0.1": "0.1", "1E21": "1e+21", "-inf": "-Infinity", "nan": "NaN", "1e999": "!range", "1e-999": "!range", "0x1p2": "!not a number",
	})
}

func TestFormattedNumbers(t *testing.T) {
	expectTexts(t, money, Locale{}, map[string]string{
		"12,50": "12.50", "1,234.50": "1234.50", "1.234,50": "1234.50", "1\u202F234,5": "1234.5", "1'234.5": "1234.5", "1 234": "1234",
		"1,234,567": "1234567", "1.234.567": "1234567", "12,34,567.5": "1234567.5", "0,123": "0.123", "1234,567": "1234.567", "1.234": "1.234",
		"1,234E+03": "1234", "−5": "-5", "(1,234.50)": "-1234.50", "5-": "-5", "-$5.10": "-5.10", "12,5 €": "12.5", "１２．５": "12.5",
		"1,234": "!decimalSeparator", "1,2,3": "!not a number", "1,23.4": "!not a number", "12 34": "!not a number", "1.2.3": "!not a number",
		"--5": "!not a number", "(-5)": "!not a number", "12%": "!not a number", "1,234 567": "!not a number", "2024-03": "!not a number",
	})
	expectTexts(t, money, Locale{PointMayGroup: true}, map[string]string{"1.234": "!decimalSeparator", "0.234": "0.234", "1.23": "1.23", "1234.567": "1234.567"})
	expectTexts(t, money, Locale{DecimalSeparator: ','}, map[string]string{"1.234": "1234", "1,234": "1.234", "1.5": "!decimalSeparator"})
	expectTexts(t, money, Locale{DecimalSeparator: '.', PointMayGroup: true}, map[string]string{"1.234": "1.234", "1,234": "1234", "1,5": "!decimalSeparator"})
}

func TestAdviceForANumberSuitsItsType(t *testing.T) {
	for _, whole := range []Type{Of(Integer), {Kind: Decimal, Precision: 9}} {
		expectTexts(t, whole, Locale{}, map[string]string{"two": "!as 1234, or", "--5": "!as 1234, or", "1e": "!as 1234, or"})
	}
	for _, fractional := range []Type{Of(Number), Of(Decimal), money} {
		expectTexts(t, fractional, Locale{}, map[string]string{"two": "!as 1234.5, or"})
	}
}

func TestAColumnHasOneCurrency(t *testing.T) {
	c := NewConverter(money)
	for _, step := range [][2]string{{"$5", "5"}, {"6", "6"}, {"7 €", "!another currency"}} {
		var v Value
		err := c.Text(&v, []byte(step[0]))
		expect(t, money, step[0], v, err, step[1])
	}
}

func TestAPointIsDoubtedInAColumnWithDecimalCommas(t *testing.T) {
	for column, isRefused := range map[string]bool{
		"12.000 1.250.000": true, "1.234,50 12.500": true, "$1.250 2,5": true, "12.500 1,234.50": false, "0.125 2,5": false, "1234.125 1.5 2,5": false,
	} {
		c := NewConverter(money)
		c.Reset(Locale{Round: true})
		for text := range strings.FieldsSeq(column) {
			if err := c.Text(&Value{}, []byte(text)); err != nil {
				t.Fatal(err)
			}
		}
		if err := c.Finish(); (err != nil) != isRefused {
			t.Errorf("%s gave %v", column, err)
		}
	}
}

func TestNumbersAreExactOrRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[+-]?[0-9]{1,20}(\.[0-9]{0,4}0{0,3})?(e[+-]?[0-2]?[0-9])?`).Draw(t, "text")
		exact, _ := new(big.Rat).SetString(text)

		v, err := FromText(Of(Integer), []byte(text))
		mayBeLost := strings.ContainsAny(text, ".e") && exact.Num().CmpAbs(big.NewInt(1e11)) >= 0 && err != nil && strings.Contains(err.Error(), "lost")
		if fits := exact.IsInt() && exact.Num().IsInt64() && !mayBeLost; fits != (err == nil) || fits && v.Int != exact.Num().Int64() {
			t.Fatalf("as an integer: %d, %v", v.Int, err)
		}

		v, err = FromText(money, []byte(text))
		unscaled := new(big.Rat).Mul(exact, big.NewRat(1000, 1))
		got, _ := new(big.Rat).SetString(string(v.Bytes))
		if fits := unscaled.IsInt() && unscaled.Num().CmpAbs(big.NewInt(1e12)) < 0; fits != (err == nil) || fits && got.Cmp(exact) != 0 {
			t.Fatalf("as a decimal: %s, %v", v.Bytes, err)
		}
	})
}

func TestRounding(t *testing.T) {
	expectTexts(t, money, Locale{}, map[string]string{"1.2345": "!formatOptions.round"})
	expectTexts(t, money, Locale{Round: true}, map[string]string{
		"1.2345": "1.235", "-1.2345": "-1.235", "1.23449": "1.234", "0.30000000000000004": "0.300", "-9.9995": "-10.000", "-0.0004": "0.000",
		"5e-4": "0.001", "1e-999999999": "0.000", "1.5": "1.5", "999999999.9995": "!too large", "$1,234.5678": "1234.568",
	})
	expectTexts(t, Type{Kind: Decimal, Precision: 2}, Locale{Round: true}, map[string]string{"2.5": "3", "-.5": "-1", "99.5": "!too large"})
	expectTexts(t, Of(Integer), Locale{Round: true}, map[string]string{"2.5": "!whole"})
}

func TestLostDigitsAreRefused(t *testing.T) {
	expectTexts(t, Of(Integer), Locale{}, map[string]string{
		"4.00638E+12": "!lost its last digits", "4,00638E+12": "!lost its last digits", "-1E+11": "!lost", "9.9E+10": "99000000000",
		"4.006381333931E+12": "4006381333931", "4006381333931.0": "4006381333931", "9007199254740992.0": "!2^53", "1.2345678901234568e+16": "!2^53",
		"9007199254740992": "9007199254740992", "9007199254740992.00": "9007199254740992",
	})
	expectJSON(t, Of(Integer), map[string]string{
		"1e12": "1000000000000", "9007199254740991.0": "9007199254740991", "-9007199254740992.0": "!2^53", "1.2345678901234568e18": "!2^53",
		"1234567890123456800.0": "!2^53", "1234567890123456789": "1234567890123456789", `"4.00638E+12"`: "!lost",
	})
	expectTexts(t, Of(Number), Locale{}, map[string]string{"4.00638E+12": "4006380000000"})
}

func TestAWholeNumberIsOneID(t *testing.T) {
	c := NewConverter(Of(String))
	c.Reset(Locale{Identifies: true})
	var v Value
	for input, want := range map[string]string{
		"1.0": "1", "-0.0": "0", "1.50e3": "1500", "10": "10", "1.50": "1.50", `"1.0"`: "1.0", "true": "true", "0e999999999": "0",
		"123456789012345678901234": "123456789012345678901234", "9007199254740992.0": "!2^53", "1e999999999": "!2^53",
	} {
		err := c.JSON(&v, []byte(input))
		expect(t, Of(String), input, v, err, want)
	}
	for f, want := range map[float64]string{1: "1", 1 << 60: "!2^53"} {
		err := c.Typed(&v, Number, &Value{State: Present, Float: f})
		expect(t, Of(String), "a double", v, err, want)
	}
}

// FuzzNumber holds plain numbers to exact arithmetic. Any other text must only not panic.
func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"-9.9995", "4.00638E+12", "1.0", ".5e-3", "(1.234,50 €)", "9223372036854775808", "１２", "1e999999999"} {
		f.Add(seed)
	}
	plain := regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)
	f.Fuzz(func(t *testing.T, input string) {
		var exact *big.Rat
		if plain.MatchString(input) {
			exact, _ = new(big.Rat).SetString(input)
		}
		convert := func(typ Type, locale Locale, from func(*Converter, *Value, []byte) error) (got *big.Rat) {
			c := NewConverter(typ)
			c.Reset(locale)
			var v Value
			if from(c, &v, []byte(input)) == nil && exact != nil {
				got, _ = new(big.Rat).SetString(string(AppendText(nil, typ, v)))
			}
			return got
		}
		convert(Of(Number), Locale{DecimalSeparator: ','}, (*Converter).Text)
		for _, typ := range []Type{Of(Integer), Of(Decimal), money} {
			if got := convert(typ, Locale{}, (*Converter).Text); got != nil && got.Cmp(exact) != 0 {
				t.Fatalf("as %s: got %s", typ, got)
			}
		}
		got := convert(money, Locale{Round: true}, (*Converter).Text)
		if exact == nil {
			return
		}
		want, _ := new(big.Rat).SetString(exact.FloatString(money.Scale)) // which rounds half away from zero
		if fits := new(big.Rat).Abs(want).Cmp(big.NewRat(1e9, 1)) < 0; fits != (got != nil) || fits && got.Cmp(want) != 0 {
			t.Fatalf("rounded: got %v, want %s", got, want)
		}
		if checkJSON([]byte(input)) == nil {
			if got := convert(Of(String), Locale{Identifies: true}, (*Converter).JSON); got != nil && got.Cmp(exact) != 0 {
				t.Fatalf("as an id: got %s", got)
			}
		}
	})
}
