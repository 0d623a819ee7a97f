package value

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

func TestArrayLiterals(t *testing.T) {
	expectTexts(t, arrayOf(Of(String)), Locale{}, map[string]string{
		`{a,"b c",NULL}`: `["a","b c",null]`, `{}`: `[]`, `{ }`: `[]`, `{"NULL",null,\NULL,""}`: `["NULL",null,"NULL",""]`,
		`{"a\"b","c\\d","{e,f}"}`: `["a\"b","c\\d","{e,f}"]`, `{ a b , c\ }`: `["a b","c "]`, "{\u00A0a}": "[\"\u00A0a\"]",
		`{1.0,true}`: `["1.0","true"]`, `[0:1]={a,b}`: `["a","b"]`, `["a"]`: `["a"]`, `{{a}}`: "!found an array", "{a\x00}": "!NUL",
	})
	for _, text := range []string{`{`, `{a`, `{a,}`, `{,a}`, `{a}b`, `{"a}`, `{"a"b}`, `{a"b"}`, `{a{b}}`, `{a\`, `{"a":1}`, `[1:2]=`} {
		expectTexts(t, arrayOf(Of(String)), Locale{}, map[string]string{text: "!is not an array"})
	}
	expectTexts(t, arrayOf(arrayOf(Of(Integer))), Locale{}, map[string]string{`{{1,2},{3,NULL}}`: `[[1,2],[3,null]]`, `{1}`: "!expected array", `{{x}}`: "!not a number"})
	expectTexts(t, arrayOf(money), Locale{DecimalSeparator: ','}, map[string]string{`{1.234,-5}`: `[1.234,-5]`})
	expectTexts(t, arrayOf(Of(Boolean)), Locale{}, map[string]string{`{t,f}`: `[true,false]`})
	expectTexts(t, arrayOf(Of(Binary)), Locale{}, map[string]string{`{"\\x00ff"}`: `["AP8="]`})
	expectTexts(t, arrayOf(Of(Datetime)), Locale{}, map[string]string{`{"2024-03-05 11:00:00+01",infinity}`: `["2024-03-05T10:00:00Z","infinity"]`})
	expectTexts(t, arrayOf(Of(Any)), Locale{}, map[string]string{
		`{"{\"a\": 1}",2,"\"2\"",b,{3}}`: `[{"a":1},2,"2","b",[3]]`, strings.Repeat("{", 100_000): "!levels of nesting",
	})
	expectJSON(t, arrayOf(Of(Integer)), map[string]string{`"{1,\"2\"}"`: `[1,2]`})
	expectTexts(t, mapOf(Of(String)), Locale{}, map[string]string{`{}`: `{}`, `{a}`: "!not JSON"})

	var v Value
	err := NewConverter(arrayOf(Of(Integer))).Typed(&v, String, &Value{State: Present, Bytes: []byte("{1,2}")})
	expect(t, arrayOf(Of(Integer)), "a typed string", v, err, "[1,2]")
}

// FuzzArrayLiteral holds that any input gives JSON or a refusal, and that any texts survive Postgres's quoting.
func FuzzArrayLiteral(f *testing.F) {
	for _, seed := range []string{`{a,"b c",NULL}`, `{{1,2},{3,4}}`, `[0:0]={"\\x00"}`, `{"{\"a\": 1}"}`, `{a\`, "a| b |null||\"\\"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		input = strings.ToValidUTF8(input, "?")
		var v Value
		for _, element := range []Type{Of(String), Of(Any), Of(Number), Of(Binary), arrayOf(money), address} {
			if err := NewConverter(arrayOf(element)).Text(&v, []byte(input)); err == nil && v.State == Present && !jsontext.Value(v.Bytes).IsValid() {
				t.Fatalf("array of %s: got %s", element, v.Bytes)
			}
		}
		want := strings.Split(strings.ReplaceAll(input, "\x00", ""), "|")
		elements := slices.Clone(want)
		for i, text := range want {
			if text == "" || strings.EqualFold(text, "null") || strings.ContainsAny(text, "{},\"\\ \t\n\r\v\f") {
				elements[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
			}
		}
		literal := "{" + strings.Join(elements, ",") + "}"
		var got []string
		if err := NewConverter(arrayOf(Of(String))).Text(&v, []byte(literal)); err != nil || json.Unmarshal(v.Bytes, &got) != nil || !slices.Equal(got, want) {
			t.Fatalf("%s: got %s, %v", literal, v.Bytes, err)
		}
	})
}
