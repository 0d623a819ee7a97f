package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/depot/depot/cmd/depot/scaffold"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
)

// initFlags are the choices of `depot init`.
type initFlags struct {
	scaffold.Options
	format, dateOrder, quote string
	null                     []string
	footerRows               int
}

func (f *initFlags) declare(command *cobra.Command) {
	flags, reading := command.Flags(), &f.FormatOptions
	flags.BoolVar(&f.Add, "add", false, "add schemas to the project, or the sample's new columns to its schema")
	flags.StringArrayVar(&f.Tables, "table", nil, "bind to this existing `schema.table`, or to all of schema.*; may be repeated")
	flags.BoolVar(&f.AllColumns, "all-columns", false, "also load the columns that a trigger or a default maintains")
	flags.StringVar(&f.Dataset, "dataset", "", "the dataset's `name`, which is also its Postgres schema (default: depot, or the project's only one)")
	flags.StringVar(&f.Schema, "schema", "", "the schema's `name` (default: from the file or the table)")
	flags.StringSliceVar(&f.Key, "key", nil, "the sample's `columns` that identify a row")
	flags.StringVar(&f.format, "format", "", "the sample's `format`, if its name does not show it: "+format.List(format.Inspectable(), "or"))
	flags.StringVar(&f.InputSuffix, "input-suffix", "", "read only a folder's files whose names end with this `text`")
	flags.BoolVar(&f.NoFlatten, "no-flatten", false, "keep each nested JSON object in one column")
	flags.StringVar(&reading.Encoding, "encoding", "", "the sample's text `encoding`, such as windows-1252")
	flags.StringVar(&reading.Delimiter, "delimiter", "", "the `character` between CSV fields")
	flags.StringVar(&f.quote, "quote", "", "`NONE` if a quote is an ordinary character in CSV")
	flags.StringVar(&reading.Escape, "escape", "", `'\' if a backslash escapes quotes in CSV`)
	flags.StringArrayVar(&f.null, "null", nil, "a `text` that stands for no value, or '' for none; may be repeated")
	flags.IntVar(&f.footerRows, "footer-rows", 0, "how many `rows` at the end are not data")
	flags.StringVar(&reading.Sheet, "sheet", "", "the `name` of the workbook's sheet")
	flags.StringVar(&reading.Rows, "rows", "", "the dotted `path` of the array that holds a JSON document's rows")
	flags.StringVar(&f.dateOrder, "date-order", "", "the `order` of dates such as 03/04/2026: DMY or MDY")
	flags.StringVar(&reading.DecimalSeparator, "decimal-separator", "", "the `character` before a number's decimals: . or ,")
	flags.StringVar(&reading.TimeZone, "time-zone", "", "the `zone` of times that have none, such as Europe/Oslo")
	command.MarkFlagsMutuallyExclusive("table", "key")
}

func (f *initFlags) options(command *cobra.Command, args []string) (scaffold.Options, error) {
	options, changed := f.Options, command.Flags().Changed
	if len(args) > 0 {
		options.Sample = args[0]
	}
	if options.Sample == "" && len(f.Tables) == 0 {
		return options, usagef("name a sample file, or a table with --table")
	}
	options.NullGiven, options.RowsGiven = changed("null"), changed("rows")
	if nulls := slices.DeleteFunc(f.null, func(text string) bool { return text == "" }); len(nulls) > 0 {
		options.FormatOptions.Null = nulls
	}
	if changed("footer-rows") {
		options.FormatOptions.FooterRows = &f.footerRows
	}
	if err := choose(&options.Format, "format", f.format, format.Inspectable()); err != nil {
		return options, err
	}
	if err := choose(&options.FormatOptions.Quote, "quote", f.quote, txn.Quotings); err != nil {
		return options, err
	}
	err := choose(&options.FormatOptions.DateOrder, "date-order", f.dateOrder, []txn.DateOrder{txn.DayFirst, txn.MonthFirst})
	return options, err
}

func choose[T ~string](into *T, flag, given string, choices []T) error {
	if given == "" {
		return nil
	}
	if err := txn.OneOf(into, given, choices); err != nil {
		return usagef("--%s: %v", flag, err)
	}
	return nil
}

var requestField = regexp.MustCompile(`formatOptions\.\w+|\b(footerRows|inputSuffix|decimalSeparator|timeZone)\b`)

// namingFlags rewrites a reader's advice, which is about a request, for someone at a shell.
func namingFlags(message string) string {
	message = strings.NewReplacer(
		`escape to "\\"`, `escape to '\'`,
		"the row, set extraColumns to IGNORE", "the row, set --rows to ''",
		"If the key was renamed, set columnMapping; if it is meant to be null, set extraColumns to IGNORE",
		"Give init the files that have it, and then set extraColumns to IGNORE in the request",
		"Add the column, or name another in columnMapping", "Every file needs every column: give init one file, or narrow them with inputSuffix",
	).Replace(message)
	return requestField.ReplaceAllStringFunc(message, func(field string) string {
		return "--" + strings.ReplaceAll(catalog.LowerSnake.Render(strings.TrimPrefix(field, "formatOptions.")), "_", "-")
	})
}
