package snowflake

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// filesPerCopy is the most that FILES takes.
const filesPerCopy = 1000

// errNeedsWorker means that the files have a value that only the worker's rules can read, or explain.
var errNeedsWorker = errors.New("the worker has to read these files")

// externalSource is an input whose files Snowflake reads from S3 itself, through a stage that points at folder.
type externalSource struct {
	*staging
	*planner.Write
	step              int
	stageName, folder string
}

// externalSource finds the stage that holds all of a step's files, if there is one.
func (st *staging) externalSource(step int) (externalSource, bool) {
	w, stages := st.job.Plan.Steps[step].Write, st.job.Plan.Dataset.Location.Stages
	if w == nil {
		return externalSource{}, false
	}
	readable := (w.Input.Format == txn.JSON || w.Input.Format == txn.Parquet) && w.Input.Options.IsZero()
	if !readable || len(w.Input.Files) == 0 || st.job.Pinned || w.Rejects != nil || needsWorker(&w.Input) {
		return externalSource{}, false
	}
	// In this order a folder comes before those that hold it.
	for _, folder := range slices.Backward(slices.Sorted(maps.Keys(stages))) {
		if !slices.ContainsFunc(w.Input.Files, func(uri string) bool { return !catalog.Under(folder, uri) }) {
			return externalSource{st, w, step, stages[folder], strings.TrimRight(folder, "/") + "/"}, true
		}
	}
	return externalSource{}, false
}

// needsWorker reports whether values come from anywhere but a row's own top-level keys.
func needsWorker(input *planner.Input) bool {
	fields := input.BindingFields()
	matcher := binding.NewMatcher(fields)
	fillsField := func(p binding.Partition) bool { return len(matcher.AppendMatches(nil, []byte(p.Name))) > 0 }
	return slices.ContainsFunc(input.Fields, func(f planner.Field) bool { return f.Rest || f.DeletesIf != nil }) ||
		slices.ContainsFunc(fields, func(f binding.Field) bool {
			_, _, isPath := f.Path()
			return isPath || f.IsAboutFile()
		}) ||
		slices.ContainsFunc(input.Files, func(uri string) bool { return slices.ContainsFunc(binding.Partitions(uri), fillsField) })
}

// stage loads each row whole, asks which keys the files have, and then takes the fields out under those keys.
// Matching the keys of every row in SQL would cost several times as much.
func (x externalSource) stage(ctx context.Context) (string, error) {
	rows, err := x.load(ctx)
	if err != nil {
		return "", x.explain(err)
	}
	keys, err := x.findKeys(ctx, rows)
	if err != nil {
		return "", classify(err)
	}
	table := x.table("INPUT", x.step)
	if _, err := x.send(ctx, "CREATE TEMPORARY TABLE "+table+" AS\n"+x.selectFields(rows, keys)); err != nil {
		return "", classify(err)
	}
	violations, err := x.send(ctx, "SELECT _violation, _file, _line FROM "+table+" WHERE _violation IS NOT NULL ORDER BY _file, _line LIMIT 1")
	if err != nil {
		return "", classify(err)
	} else if len(violations) > 0 {
		return "", x.failure(violations[0], keys)
	}
	return selectStaged(sqlgen.StagedColumns(x.Write), func(sql string, _ value.Type) string { return sql }, table+" AS v"), nil
}

// load gives a relation with each row as CELLS, its _file and its _line. It names every file, since a
// stage's path is a plain prefix and the listing has already decided which of them count.
func (x externalSource) load(ctx context.Context) (rows string, err error) {
	raw, names := x.table("ROWS", x.step), x.table("FILES", x.step)
	statements := []string{
		createTemporary(raw, []definition{{"CELLS", "VARIANT"}, {"PATH", "VARCHAR"}, {"_line", "INTEGER"}}),
		createTemporary(names, []definition{{"PATH", "VARCHAR"}, {"_file", "INTEGER"}}),
	}
	format := map[txn.Format]string{txn.JSON: jsonFormat, txn.Parquet: parquetFormat}[x.Input.Format]
	var position int
	for uris := range slices.Chunk(x.Input.Files, filesPerCopy) {
		var below, numbered []string
		for _, uri := range uris {
			_, key, _ := strings.Cut(strings.TrimPrefix(uri, "s3://"), "/")
			below, numbered = append(below, strings.TrimPrefix(uri, x.folder)), append(numbered, fmt.Sprintf("(%s, %d)", quote(key), position))
			position++
		}
		statements = append(statements, "INSERT INTO "+names+" VALUES "+strings.Join(numbered, ", "),
			fmt.Sprintf("COPY INTO %s FROM (SELECT $1, METADATA$FILENAME, METADATA$FILE_ROW_NUMBER FROM %s)\nFILES = (%s)\n%s\n%s",
				raw, quote("@"+x.stageName), quoteAll(below), format, everyRow))
	}
	for _, sql := range statements {
		if _, err := x.send(ctx, sql); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("(SELECT r.CELLS, COALESCE(f._file, %d) AS _file, r._line FROM %s AS r LEFT JOIN %s AS f ON f.PATH = r.PATH)", unlisted, raw, names), nil
}

// unlisted is the _file of a row from some other file than those that were named.
const unlisted = -1

// explain classifies an error of load.
func (x externalSource) explain(err error) error {
	refusal, ok := errors.AsType[*gosnowflake.SnowflakeError](err)
	switch {
	case hasCode(err, remoteFileNotFound):
		return txn.Transient(txn.SourceChanged, fmt.Errorf("a file has gone, or the URL of stage %s is not %s", x.stageName, x.folder))
	case isMissing(err):
		return txn.Errorf(txn.SourceNotFound, "There is no stage %s that the executor's role may use: grant it USAGE, or change the location's stages", x.stageName)
	case !ok || !hasState(err, dataException):
		return classify(err)
	}
	failure := txn.Errorf(txn.InvalidFile, "Snowflake cannot read the file as %s: %s", x.Input.Format, sentence(refusal))
	for _, uri := range x.Input.Files {
		if strings.Contains(refusal.Message, strings.TrimPrefix(uri, x.folder)+"'") {
			failure.File = uri
			break
		}
	}
	return failure
}

// A row's _violation is the index of a field whose value does not fit, that plus the number of fields
// if it has two keys for the field, or one of these.
const (
	notAnObject = -1
	notListed   = -2
)

// selectFields converts the values under each field's keys, by the rules for a source that the database reads.
func (x externalSource) selectFields(rows string, keys [][]string) string {
	fields := x.Input.Fields
	violations := []string{fmt.Sprintf("WHEN _file = %d THEN %d", unlisted, notListed), fmt.Sprintf("WHEN _kind <> 'OBJECT' THEN %d", notAnObject)}
	deletes := "FALSE"
	if at := slices.IndexFunc(fields, func(f planner.Field) bool { return f.Name == catalog.Deleted }); at >= 0 {
		deletes = fmt.Sprintf("COALESCE(C%d, FALSE)", at)
	}
	var found, converted, columns, given []string
	for i, field := range fields {
		cells := sqlgen.Each(keys[i], func(key string) string { return "GET(CELLS, " + quote(key) + ")" })
		found = append(found, fmt.Sprintf("%s AS V%d", firstOf(cells), i))
		if len(cells) > 1 {
			present := sqlgen.Each(cells, func(cell string) string { return "IFF(" + cell + " IS NULL, 0, 1)" })
			found = append(found, fmt.Sprintf("%s > 1 AS TWICE%d", strings.Join(present, " + "), i))
			violations = append(violations, fmt.Sprintf("WHEN TWICE%d THEN %d", i, len(fields)+i))
		}
		cell := fmt.Sprintf("STRIP_NULL_VALUE(V%d)", i)
		if x.Input.Format == txn.Parquet && field.Type.Kind.Structured() {
			cell = parsedIfText(cell)
		}
		sql, _ := syntax{}.Convert(cell, value.Of(value.Any), field.Type)
		if x.Input.Format == txn.JSON && field.Default.State == value.Present {
			sql = fmt.Sprintf("IFF(V%d IS NULL, %s, %s)", i, syntax{}.Literal(field.Type, field.Default), sql)
		}
		converted, columns = append(converted, fmt.Sprintf("%s AS C%d", sql, i)), append(columns, fmt.Sprint("C", i))
		castFailure := fmt.Sprintf("%s IS NOT NULL AND C%d IS NULL", cell, i)
		switch kind := field.Type.Kind; {
		case kind == value.Integer:
			castFailure = fmt.Sprintf("(%s OR TYPEOF(V%d) = 'DOUBLE' AND ABS(C%[2]d) > %[3]d)", castFailure, i, 1<<53)
		case x.Input.Format == txn.Parquet && kind.Textual() && !field.Identifies:
			// A duration looks like a plain count here.
			castFailure = fmt.Sprintf("(%s OR TYPEOF(%s) <> 'VARCHAR')", castFailure, cell)
		}
		if !field.IsReadInDeletions() {
			castFailure += " AND NOT " + deletes
		}
		violations, given = append(violations, fmt.Sprintf("WHEN %s THEN %d", castFailure, i)), append(given, fmt.Sprintf("IFF(V%d IS NULL, '0', '1')", i))
	}
	if sqlgen.TellsAbsent(x.Write) {
		columns = append(columns, fmt.Sprintf("%s AS C%d", strings.Join(given, " || "), len(fields)))
	}
	if sqlgen.TellsPosition(x.Write) {
		columns = append(columns, fmt.Sprint("_line AS C", len(columns)))
	}
	return sqlgen.With(
		sqlgen.CTE{Name: "_found", SQL: "  SELECT " + strings.Join(found, ",\n    ") + ",\n    TYPEOF(CELLS) AS _kind, _file, _line\n  FROM " + rows + " AS r"},
		sqlgen.CTE{Name: "_converted", SQL: "  SELECT *,\n    " + strings.Join(converted, ",\n    ") + "\n  FROM _found"},
	) + "\nSELECT " + strings.Join(columns, ", ") + ", _file, _line, CASE\n    " + strings.Join(violations, "\n    ") + "\n  END AS _violation\nFROM _converted"
}

// parsedIfText takes the text of an array or an object for that, since Parquet files often keep JSON in strings.
func parsedIfText(variant string) string {
	parsed := "TRY_PARSE_JSON(" + when("TYPEOF("+variant+") = 'VARCHAR'", cast(variant, "VARCHAR")) + ")"
	return "IFF(TYPEOF(" + parsed + ") IN ('ARRAY', 'OBJECT'), " + parsed + ", " + variant + ")"
}

func firstOf(variants []string) string {
	switch len(variants) {
	case 0:
		return cast("NULL", "VARIANT")
	case 1:
		return variants[0]
	}
	return "COALESCE(" + strings.Join(variants, ", ") + ")"
}

// failure words a row's _violation, _file and _line.
func (x externalSource) failure(row []string, keys [][]string) error {
	var failure *txn.Error
	violation, _ := strconv.Atoi(row[0])
	file, _ := strconv.Atoi(row[1])
	switch fields := x.Input.Fields; {
	case violation == notListed:
		return txn.Errorf(txn.SQLError, "The stage %s gave other files than those at %s: make that its URL", x.stageName, x.folder)
	case violation == notAnObject:
		failure = txn.Errorf(txn.InvalidFile, "Expected a JSON object for each row: write one object a line, or one array of objects")
	case violation < len(fields):
		return errNeedsWorker
	default:
		violation -= len(fields)
		failure = txn.Errorf(txn.InvalidFile, "Two columns, of %s, match %s; remove one, or choose one with columnMapping",
			binding.List(keys[violation]), fields[violation].Name).InColumn(fields[violation].Name)
	}
	failure.File = x.Input.Files[file]
	failure.Line, _ = strconv.ParseInt(row[2], 10, 64)
	return failure
}
