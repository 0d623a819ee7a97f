package deploycheck

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/planner/migrate"
)

// Converted is the value that a ConvertColumn gives its column, which is named column by then.
func Converted(syntax sqlgen.Syntax, c migrate.Change, column string) string {
	return convert(syntax, syntax.Read(sqlgen.Name(column), c.From), c.From.Type, c.Property.Type)
}

// convert also takes a boolean as 1 or 0, which a load does not, so that a column of those converts both ways.
func convert(syntax sqlgen.Syntax, sql string, from, to value.Type) string {
	if from.Kind == value.Boolean && to.Kind.Numeric() {
		sql, from = fmt.Sprintf("CAST(CASE WHEN %s THEN 1 WHEN NOT %[1]s THEN 0 END AS BIGINT)", sql), value.Of(value.Integer)
	}
	sql, _ = syntax.Convert(sql, from, to)
	return sql
}

// conversion looks for a value that does not convert, or does not convert back to itself.
func (k Checker) conversion(ctx context.Context, c migrate.Change) error {
	from, to, syntax := c.From.Type, c.Property.Type, k.Syntax
	refuse := func(text string) error {
		where := "the stored value"
		if c.OnHistory() {
			where = "a value in its history,"
		}
		return txn.Errorf(txn.InvalidRequest, "%s.%s cannot become %s, because %s %s would not convert and convert back unchanged: add a new property instead",
			c.Schema.Name, c.Property.Name, to, where, txn.Quote(text))
	}
	values := fmt.Sprintf("(SELECT %s AS old_value, %s AS new_value FROM %s %s) AS v WHERE old_value IS NOT NULL",
		syntax.Read(sqlgen.Name(c.From.Name), c.From), Converted(syntax, c, c.From.Name), sqlgen.Table(c.FromTable), syntax.Fence())
	if from.Kind.Structured() && to.Kind.Structured() {
		return k.Database.Texts(ctx, "SELECT "+syntax.JSONText("old_value")+" FROM "+values, func(text string) error {
			converted, err := value.FromJSON(to, jsontext.Value(text))
			if err != nil || !keepsValues(jsontext.Value(text), converted.Bytes) {
				return refuse(text)
			}
			return nil
		})
	}
	changed := syntax.Differs(convert(syntax, "new_value", to, from), "old_value", planner.Column{Type: from})
	if to.Kind == value.Decimal && from.Kind.Textual() {
		// A decimal has two spellings: with the zeros that fill its scale, and without.
		padded, _ := syntax.Convert(fmt.Sprintf("CAST(new_value AS NUMERIC(%d, %d))", to.Precision, to.Scale), to, from)
		changed = fmt.Sprintf("(new_value IS NULL OR old_value NOT IN (%s, %s))", padded, sqlgen.AsText(syntax, "new_value", to))
	}
	shown := sqlgen.AsText(syntax, "old_value", from)
	if from.Kind == value.Date {
		shown = "CAST(old_value AS VARCHAR)" // It keeps the BC.
	}
	return k.Database.Texts(ctx, fmt.Sprintf("SELECT COALESCE(%s, '') FROM %s AND %s LIMIT 1", shown, values, changed), refuse)
}

// deletions looks for a remembered deletion whose order would not convert, and so would no longer hold older rows off.
func (k Checker) deletions(ctx context.Context, c migrate.Change, all []migrate.Change) error {
	position := slices.Index(c.Schema.OrderBy, c.Property)
	if position < 0 || c.OnHistory() {
		return nil
	}
	if columns, err := k.Database.Columns(ctx, k.Syntax.Own(c.Schema.Dataset, sqlgen.Deletions)); err != nil || len(columns) == 0 {
		return err // The first release had no such table.
	}
	name := c.Schema.Name
	if i := slices.IndexFunc(all, func(other migrate.Change) bool { return other.Kind == migrate.RenameSchema && other.Schema == c.Schema }); i >= 0 {
		name = all[i].FromName
	}
	converted := convert(k.Syntax, "order_value", value.Of(value.String), c.Property.Type)
	sql := fmt.Sprintf("SELECT order_value FROM (%s) AS v WHERE %s IS NULL LIMIT 1", sqlgen.DeletionValues(k.Syntax, c.Schema.Dataset, name, position, c.From.Name), converted)
	return k.Database.Texts(ctx, sql, func(text string) error {
		return txn.Errorf(txn.InvalidRequest, "%s.%s cannot become %s, because a row was deleted at %s, which would not convert: add a new property instead",
			c.Schema.Name, c.Property.Name, c.Property.Type, txn.Quote(text))
	})
}

// merges looks for two spellings of one decimal, such as 1.5 and 1.50, in a column that is to be unique by itself.
func (k Checker) merges(ctx context.Context, c migrate.Change) error {
	if c.OnHistory() || c.Property.Type.Kind != value.Decimal || !c.From.Type.Kind.Textual() {
		return nil
	}
	for _, index := range c.Schema.Indexes {
		if index.Unique && len(index.Properties) == 1 && index.Properties[0] == c.Property {
			sql := fmt.Sprintf("SELECT CAST(new_value AS VARCHAR) FROM (SELECT %s AS new_value FROM %s) AS v WHERE new_value IS NOT NULL GROUP BY new_value HAVING COUNT(*) > 1 LIMIT 1",
				Converted(k.Syntax, c, c.From.Name), sqlgen.Table(c.FromTable))
			return k.Database.Texts(ctx, sql, func(repeated string) error {
				return txn.Errorf(txn.InvalidRequest, "%s.%s is unique, and several stored rows would have %s: change or delete all but one", c.Schema.Name, c.Property.Name, txn.Quote(repeated))
			})
		}
	}
	return nil
}

// keepsValues reports whether reading stored JSON as another type has respelled nothing. Deploy does not rewrite what is inside JSON.
func keepsValues(stored, converted jsontext.Value) bool {
	switch {
	case stored.Kind() != converted.Kind():
		return false
	case stored.Kind() == '{':
		var before, after map[string]jsontext.Value
		if json.Unmarshal(stored, &before) != nil || json.Unmarshal(converted, &after) != nil {
			return false
		}
		for name, member := range before {
			if member.Kind() != 'n' && !keepsValues(member, after[name]) {
				return false
			}
		}
		return true
	case stored.Kind() == '[':
		var before, after []jsontext.Value
		return json.Unmarshal(stored, &before) == nil && json.Unmarshal(converted, &after) == nil && slices.EqualFunc(before, after, keepsValues)
	case stored.Kind() == '0':
		before, _ := new(big.Rat).SetString(string(stored))
		after, _ := new(big.Rat).SetString(string(converted))
		return before != nil && after != nil && before.Cmp(after) == 0
	}
	var before, after string
	return stored.Kind() != '"' || json.Unmarshal(stored, &before) == nil && json.Unmarshal(converted, &after) == nil && before == after
}
