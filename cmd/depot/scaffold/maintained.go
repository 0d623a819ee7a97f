package scaffold

import (
	"regexp"
	"slices"
	"strings"

	"github.com/depot/depot/dialect/postgres"
	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

var (
	clock = regexp.MustCompile(`(?i)\b(now\(|current_timestamp|localtimestamp|(clock|statement|transaction)_timestamp\()`)
	// stampName is a name for when the row was written, as opposed to when something happened.
	stampName = regexp.MustCompile(`^(row|last|date|time)?(creat(ed?|ion)|insert(ed)?|added|updated?|modified|changed|loaded|synced)(at|on|date|time|timestamp|ts)?$`)

	sqlComment = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/`)
	branchWord = regexp.MustCompile(`(?i)\bend\s+if\b|\bif\b`)
	// settersOfFirstArgument come with Postgres, and are written in C.
	settersOfFirstArgument = []string{"tsvector_update_trigger", "tsvector_update_trigger_column", "moddatetime", "insert_username"}
)

// maintenanceOf says how the database maintains a column. It is empty if the column's values are data.
func maintenanceOf(outline postgres.Outline, column planner.Column, inSample bool) string {
	canBeLeft := !column.NotNull || fills(outline, column.Name)
	if canBeLeft && slices.ContainsFunc(outline.Triggers, func(t postgres.RowTrigger) bool { return sets(t, column.Name) }) {
		return "a trigger sets it (--all-columns loads it)"
	}
	if !inSample && column.Type.Kind == value.Datetime && clock.MatchString(outline.Defaults[column.Name]) && stampName.MatchString(binding.Fold(column.Name)) {
		return "its default records when the row was written (--all-columns loads it)"
	}
	return ""
}

// fills reports whether a new row gets a value for a column that it leaves out.
func fills(outline postgres.Outline, column string) bool {
	return outline.Defaults[column] != "" || slices.Contains(outline.Generated, column) ||
		slices.ContainsFunc(outline.Triggers, func(t postgres.RowTrigger) bool { return t.OnInsert && sets(t, column) })
}

// sets reports whether a trigger replaces the column's value. One that reads the value, as NEW.email = lower(NEW.email)
// does, needs it loaded. So does one that only puts the old value back, or sets it under an IF, unless the column is a stamp.
func sets(trigger postgres.RowTrigger, column string) bool {
	if slices.Contains(settersOfFirstArgument, trigger.Function) {
		return trigger.FirstArgument == column
	}
	field := regexp.QuoteMeta(quoted(column))
	if bareIdentifier.MatchString(column) {
		field += `|(?i:` + column + `)\b`
	}
	field = `\b(?i:new)\.(?:` + field + `)`
	source := sqlComment.ReplaceAllString(trigger.Source, " ")
	mentions := regexp.MustCompile(field).FindAllStringIndex(source, -1)
	assignments := regexp.MustCompile(`(?:;|\b(?i:begin|then|else))\s*`+field+`\s*:?=`).FindAllStringIndex(source, -1)
	keepsOld := regexp.MustCompile(`(?i)=\s*old\."?` + regexp.QuoteMeta(column) + `"?\s*;`).MatchString(source)
	if len(assignments) < len(mentions) || keepsOld {
		return false
	}
	return slices.ContainsFunc(assignments, func(at []int) bool { return stampName.MatchString(binding.Fold(column)) || !inBranch(source[:at[0]]) })
}

func inBranch(before string) bool {
	depth := 0
	for _, word := range branchWord.FindAllString(before, -1) {
		if strings.EqualFold(word, "if") {
			depth++
		} else {
			depth--
		}
	}
	return depth > 0
}
