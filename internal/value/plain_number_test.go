package value_test

import (
	"reflect"
	"testing"

	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/test/seed"
)

func TestSetPlainNumberAgreesWithFromText(t *testing.T) {
	const alphabet = "00112345678999999-+.e"
	dice, taken := seed.Rand(t, 1), 0
	types := []value.Type{value.Of(value.Integer), value.Of(value.Number), value.Of(value.Decimal), {Kind: value.Decimal, Precision: 6, Scale: 2}}
	for range 50_000 {
		text := make([]byte, dice.IntN(22))
		for i := range text {
			text[i] = alphabet[dice.IntN(len(alphabet))]
		}
		for _, typ := range types {
			var got value.Value
			if !got.SetPlainNumber(&typ, text) {
				continue
			}
			taken++
			if want, err := value.FromText(typ, text); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%s as %s gives %v, and FromText %v, %v", text, typ.String(), got, want, err)
			}
		}
	}
	if taken == 0 {
		t.Error("no text took the short cut")
	}
}
