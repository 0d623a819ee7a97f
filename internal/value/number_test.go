package value

import (
	"math/big"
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

func TestAColumnHasOneCurrency(t *testing.T) {
	c := NewConverter(money)
	for _, step := range [][2]string{{"$5", "5"}, {"6", "6"}, {"7 €", "!another currency"}} {
		var v Value
		err := c.Text(&v, []byte(step[0]))
		expect(t, money, step[0], v, err, step[1])
	}
}

func TestNumbersAreExactOrRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[+-]?[0-9]{1,20}(\.[0-9]{0,4}0{0,3})?(e[+-]?[0-2]?[0-9])?`).Draw(t, "text")
		exact, _ := new(big.Rat).SetString(text)

		v, err := FromText(Of(Integer), []byte(text))
		if fits := exact.IsInt() && exact.Num().IsInt64(); fits != (err == nil) || fits && v.Int != exact.Num().Int64() {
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
