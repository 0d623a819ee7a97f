package catalog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPackageMistakes(t *testing.T) {
	// The property is on line 4.
	property := func(text string) string { return "a.B:\n  properties:\n    name: string\n    " + text + "\n" }
	// The key is on line 3.
	key := func(text string) string {
		return "a.B:\n  properties: {name: string, tags: {array: string}}\n  " + text + "\n"
	}
	// The SQL is on line 5.
	sql := func(text string) string {
		return "a.B:\n  type: procedure\n  using: {dog: petstore.Dog}\n  arguments: [{name: years, type: integer}]\n  sql: " + text + "\n" + aPackage
	}
	doubling := "s.S40: {type: struct, properties: {a: string}}\n"
	for i := range 40 {
		doubling += fmt.Sprintf("s.S%d: {type: struct, properties: {a: s.S%d, b: {array: s.S%[2]d}}}\n", i, i+1)
	}
	for _, c := range []struct {
		pkg  string
		line int
		want string
	}{
		{"pet store: {}", 1, "not a schema name"},
		{"a.B:\n  type: table", 2, "not one of object, record"},
		{"a.B:\n  propertes: {}", 2, `did you mean "properties"?`},
		{"a.B:\n  properties:\n    - name: string", 2, "properties must be an object"},
		{"a.B: {type: record}", 1, "needs properties"},
		{"a.B: {type: struct}", 1, "needs properties"},
		{"a.B: {type: enum, values: [A, A]}", 1, "each once"},
		{"a.B: {type: sequence, increment: 0}", 1, "cannot be 0"},
		{"a.B: {type: struct, properties: {b: {map: a.B}}}", 1, "holds itself"},
		{"a.B: {type: struct, properties: {b: {type: string, expression: '1'}}}", 1, "cannot have an expression"},
		{doubling, 30, "more than 10000 members"},
		{"a.bC: {}\na.b.C: {}", 1, "collide: both would be sample_source.a_b_c"},
		{"a.B: {}\na.B__history: {}", 2, "collide"},
		{"a.B" + strings.Repeat("b", 52) + ": {}", 1, "too long"},

		{property("age:"), 4, "give one type"},
		{property("age: intger"), 4, `did you mean "integer"?`},
		{property("age: int"), 4, "did you mean integer?"},
		{property("age: decimal(10,2)"), 4, "did you mean {decimal: {precision"},
		{property("age: array"), 4, "did you mean {array: string}?"},
		{property("age: [string]"), 4, "must be a string"},
		{property("age: {type: decimal, precision: 10}"), 4, "the fields here are type, description, required, default, expression, rest, renamedFrom, decimal, array, map"},
		{property("age: {decimal: {precision: 39}}"), 4, "from 1 to 38"},
		{property("age: {decimal: {precision: 2, scale: 3}}"), 4, "from 1 to 38"},
		{property("age: {type: string, array: string}"), 4, "two types"},
		{property("age: {array: string, map: string}"), 4, "give one type"},
		{property("age: {type: integer, default: 1.5}"), 4, "the default of age"},
		{property("age: {type: integer, expression: this.name}"), 4, "a.B.age: it gives string where integer is needed"},
		{property("age: {type: integer, expression: this.version}"), 4, `unknown name "version"`},
		{property("name: integer"), 4, "already defined"},
		{property("Name: string"), 4, "name and Name collide"},
		{property("ID: string"), 4, "system column of every object"},
		{property("xmin: integer"), 4, "system column of every Postgres table"},
		{property("_deleted: boolean"), 4, "Depot's own"},
		{property("'-': string"), 4, "not a property name"},
		{property(strings.Repeat("é", 32) + ": string"), 4, "too long"},

		{key("values: [A]"), 3, "a schema of type object has no values"},
		{key("history: false"), 3, "not one of ENABLED, DISABLED"},
		{key("id: {expression: this.tags}"), 3, "cannot be used as text"},
		{key("history: {}"), 3, "retain needs a duration above zero"},
		{key("history: {retain: 0s}"), 3, "above zero"},
		{key("history: {retain: -1h}"), 3, "duration"},
		{key("history: {retain: soon}"), 3, "duration"},
		{key("history: {retian: 1h}"), 3, `did you mean "retain"?`},
		{key("table: t\n  key: [name]\n  history: {retain: 1h}"), 1, "no id, sequence or history"},
		{key("orderBy: [nmae]"), 3, `did you mean "name"?`},
		{key("orderBy: [name, name]"), 3, "each property once"},
		{key("orderBy: [tags]"), 3, "structured"},
		{key("orderBy: [name]\n  table: t\n  key: [name]"), 3, "part of the key"},
		{key("orderBy: [name]\n  type: record"), 3, "has no orderBy"},
		{key("id: {}"), 3, "it is empty"},
		{key("sequence: a.B"), 3, "not a sequence"},
		{key("table: t"), 1, "table and key go together"},
		{key("table: t\n  key: [nmae]"), 4, `did you mean "name"?`},
		{key("table: t\n  key: [tags]"), 4, "none that is structured"},
		{key("table: a.b.c\n  key: [name]"), 3, "table or schema.table"},
		{key("table: t\n  key: [name]\n  history: ENABLED"), 1, "no id, sequence or history"},
		{key("queries: {q: {expression: name}}"), 3, "where boolean is needed"},
		{key("queries: {q: {arguments: [{name: name, type: string}], expression: lower(name) == name}}"), 3, "write this.name"},
		{key("queries: {q: {arguments: [{name: a-b, type: string}], expression: 'true'}}"), 3, "a name of its own"},

		{sql("{snowflake: SELECT 1}"), 5, "no sql for postgres"},
		{sql("'-- later'"), 5, "it is empty"},
		{sql("SELECT @{dgo}"), 5, `@{dgo} is not under using; did you mean "dog"?`},
		{sql("SELECT @{petstore.Dog}"), 5, "is not under using"},
		{sql("SELECT ${year}"), 5, `did you mean "years"?`},
		{sql("SELECT interval '${years} years'"), 5, "inside quotes"},
		{sql("SELECT 'a"), 5, "never closed"},
		{"a.B: {type: view, using: {b: a.C}, sql: x, properties: {n: string}}\na.C: {type: view, using: {b: a.B}, sql: x, properties: {n: string}}", 1, "a.B -> a.C -> a.B"},
		{"a.B: {type: procedure, using: {b: a.B}, sql: x}", 1, "is none of them"},
	} {
		_, err := load(t, aConfig, c.pkg)
		expectMistake(t, err, "a.yaml", c.line, c.want)
	}
}

const everyKind = `
pets.Dog:
  sequence: pets.Ids
  properties:
    name: string!
    imageURLPath: {type: string, required: true, default: 007}
    price: {decimal: {precision: 10, scale: 2}}
    sizes: {type: {array: pets.Size}}
    homes: {map: pets.Address, required: true}
pets.Ids: {type: sequence, start: 0}
pets.Size: {type: ENUM, values: [TRUE, 1]}
pets.Address: {type: struct, properties: {city: string!}}
pets.Visit: {type: record, properties: {id: string, _deleted: boolean}}
pets.Product: {table: 'Shop."Products"', key: [sku], properties: {sku: string, version: decimal}}
pets.All: {type: view, using: {dog: pets.Dog}, sql: {postgres: 'SELECT * FROM @{dog}', snowflake: 'SELECT 1'}, properties: {name: string}}
`

func outline(d *Dataset) (lines []string) {
	for _, s := range d.Schemas {
		line := fmt.Sprint(s.Name, " ", s.MadeTables())
		for _, p := range s.Columns() {
			line += fmt.Sprintf(" %s:%s", p.Column, p.Type) + map[bool]string{true: "!"}[p.Required] + string(p.Default.Bytes)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestSchemas(t *testing.T) {
	d := mustLoad(t, edited("location: shop", "location: tiered"), everyKind).Datasets[0]
	if diff := cmp.Diff([]string{
		"pets.Address []",
		"pets.Ids [sample_source.pets_ids]",
		"pets.Dog [sample_source.pets_dog sample_source.pets_dog__history] id:string! version:integer! created:datetime! updated:datetime! " +
			"name:string! image_url_path:string!007 price:decimal(10,2) sizes:array of pets.Size homes:map of pets.Address!",
		"pets.All [sample_source.pets_all] name:string",
		"pets.Product [] sku:string version:decimal(30,6)",
		"pets.Size []",
		"pets.Visit [sample_source.pets_visit] created:datetime! id:string _deleted:boolean",

		"pets.Dog [SAMPLE_SOURCE.PETS.DOG SAMPLE_SOURCE.PETS_HISTORY.DOG] ID:string! VERSION:integer! CREATED:datetime! UPDATED:datetime! " +
			"NAME:string IMAGE_URL_PATH:string PRICE:decimal(10,2) SIZES:array of pets.Size HOMES:map of pets.Address",
	}, append(outline(d), outline(d.Secondary)...)); diff != "" {
		t.Error(diff)
	}
	dog, product := d.byName["pets.Dog"], d.byName["pets.Product"]
	if got := fmt.Sprintln(dog.Sequence.Start, dog.Sequence.Increment, dog.Properties[3].Type.Element.Values, product.Table); got != "0 1 [TRUE 1] shop.Products\n" {
		t.Error(got)
	}
}

func TestPackageFolder(t *testing.T) {
	c := mustLoad(t, aConfig, aPackage,
		"schemas/more/b.YML", "a.B:", "schemas/empty.yaml", "", "schemas/README.md", "# Notes: [", "schemas/..data/a.yaml", aPackage)
	if got := fmt.Sprint(c.Datasets[0].SchemaNames()); got != "[a.B petstore.Dog]" {
		t.Error(got)
	}
	_, err := load(t, aConfig, aPackage, "schemas/b.yaml", "\n"+aPackage)
	expectMistake(t, err, "b.yaml", 2, "a.yaml:1: it is here too")
}

func TestFingerprintFollowsMeaning(t *testing.T) {
	fingerprint := func(config, pkg string, more ...string) string {
		return mustLoad(t, config, pkg, more...).Datasets[0].Fingerprint
	}
	// Databases hold this value. It may change only with storedFormat, since every dataset then needs a deploy.
	const stored = "aa8a54af0a467db60abb86fcd88b2453"
	if got := fingerprint(aConfig, everyKind); got != stored {
		t.Errorf("got %s, want %s", got, stored)
	}
	first, rest, _ := strings.Cut(everyKind, "pets.Ids: ")
	if fingerprint(aConfig, "# moved\npets.Ids: "+rest, "schemas/b.yaml", strings.ReplaceAll(first, "\n", "\r\n")) != stored {
		t.Error("the layout changes the fingerprint")
	}
	for _, other := range []string{
		fingerprint(aConfig, strings.Replace(everyKind, "scale: 2", "scale: 3", 1)),
		fingerprint(aConfig, strings.Replace(everyKind, "sequence: pets.Ids", "sequence: pets.Ids\n  orderBy: [price]", 1)),
		fingerprint(aConfig, strings.Replace(everyKind, "sequence: pets.Ids", "sequence: pets.Ids\n  history: {retain: 1h}", 1)),
		fingerprint(edited("package:", "naming: AS_SPECIFIED, package:"), everyKind),
		fingerprint(edited("location: shop", "location: tiered"), everyKind),
	} {
		if other == stored {
			t.Error("a change of meaning keeps the fingerprint")
		}
	}
}
