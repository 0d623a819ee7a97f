package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/depot/depot/cmd/depot/scaffold"
	"github.com/depot/depot/dialect/postgres"
	"github.com/depot/depot/internal/awsconfig"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

// initFlags are the choices of `depot init`.
type initFlags struct {
	table, format, dataset, schema string
	sample                         scaffold.SampleOptions
}

// initReport is what `depot init` prints.
type initReport struct {
	Files scaffold.Files `json:"files"`
	Notes []string       `json:"notes"`
	Next  []string       `json:"next"`
}

func (a *app) initCommand() *cobra.Command {
	var given initFlags
	command := &cobra.Command{
		Use:   "init [SAMPLE]",
		Short: "Write a first config, package and request",
		Long: `Write a first config, package and request for Postgres, and replace no file.

SAMPLE is a JSON, CSV, Parquet, Avro or XLSX file, here or on S3. It is read whole, to find each column's type.
--table binds the schema to a table that exists, in the database at $DATABASE_URL.
With both, the request loads the sample into that table.`,
		Example: "  depot init orders.csv\n  depot init s3://ingest/lines.parquet --key order_id,position\n  depot init products.csv --table public.products",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			project, err := given.draft(command.Context(), args)
			if failure, ok := errors.AsType[*txn.Error](err); ok && failure.Place() != "" {
				return usagef("%s (%s)", harmless(failure.Message), harmless(failure.Place()))
			} else if ok {
				return usagef("%s", harmless(failure.Message))
			} else if err != nil {
				return err
			}
			project.Dataset, project.Schema = given.dataset, cmp.Or(given.schema, project.Schema)
			files, err := project.Write(a.configFile())
			if err != nil {
				return usageError{err}
			}
			report := a.reportOn(project, files)
			return a.print(report, report.show)
		},
	}
	flags := command.Flags()
	flags.StringVar(&given.table, "table", "", "bind to this existing `schema.table`")
	flags.StringSliceVar(&given.sample.Key, "key", nil, "the sample's `columns` that identify a row")
	flags.StringVar(&given.format, "format", "", "the sample's `format`, if its name does not show it: "+format.List(format.Inspectable(), "or"))
	flags.StringVar(&given.sample.Encoding, "encoding", "", "the sample's text `encoding`, such as windows-1252")
	flags.StringVar(&given.dataset, "dataset", "depot", "the dataset's `name`, which is also its Postgres schema")
	flags.StringVar(&given.schema, "schema", "", "the schema's `name` (default: from the file or the table)")
	command.MarkFlagsMutuallyExclusive("table", "key")
	return command
}

func (f *initFlags) draft(ctx context.Context, args []string) (project *scaffold.Project, err error) {
	if len(args) == 0 && f.table == "" {
		return nil, usagef("name a sample file, or a table with --table")
	}
	if f.format != "" {
		if err := txn.OneOf(&f.sample.Format, f.format, format.Inspectable()); err != nil {
			return nil, usagef("--format: %v", err)
		}
	}
	var sample *scaffold.Sample
	if len(args) > 0 {
		if sample, err = scaffold.ReadSample(ctx, storage.New(awsconfig.Load), args[0], f.sample); err != nil {
			return nil, err
		}
	}
	if f.table == "" {
		return scaffold.FromSample(sample), nil
	}
	dsn := catalog.Secret(os.Getenv(scaffold.DSNVariable))
	engine, err := postgres.New(&catalog.Executor{DSN: dsn}, postgres.Options{})
	if err == nil {
		defer engine.Close()
	}
	if err != nil || dsn == "" {
		return nil, usagef("%s", dsnAdvice)
	}
	return scaffold.FromTable(ctx, engine, f.table, sample)
}

const dsnAdvice = "Set " + scaffold.DSNVariable + " to a connection string such as postgres://user:password@host:5432/database."

func (a *app) reportOn(project *scaffold.Project, files scaffold.Files) initReport {
	report := initReport{Files: files, Notes: project.Notes}
	if os.Getenv(scaffold.DSNVariable) == "" {
		report.Notes = append(report.Notes, dsnAdvice)
	}
	config := ""
	if a.configPath != "" {
		config = " --config " + shellWord(a.configPath)
	}
	report.Next = []string{"depot deploy" + config, "depot run " + shellWord(files.Request) + config}
	return report
}

func (r initReport) show() {
	fmt.Printf("Wrote %s, %s and %s.\n\n", r.Files.Config, r.Files.Package, r.Files.Request)
	for _, note := range r.Notes {
		fmt.Println("-", harmless(note))
	}
	fmt.Printf("\nCheck the types in %s, and then run:\n\n  %s\n", r.Files.Package, strings.Join(r.Next, "\n  "))
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
