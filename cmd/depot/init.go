package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/depot/depot/cmd/depot/scaffold"
	"github.com/depot/depot/internal/awsconfig"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
)

// initReport is what `depot init` prints.
type initReport struct {
	Files scaffold.Files `json:"files"`
	Notes []string       `json:"notes"`
	// Undo is a command that removes what was written, so that init can run again with other flags.
	Undo string `json:"undo,omitzero"`
	// Rekey is a command that drafts the schema again, with the key that was suggested.
	Rekey string   `json:"rekey,omitzero"`
	Next  []string `json:"next"`
}

func (a *app) initCommand() *cobra.Command {
	var given initFlags
	command := &cobra.Command{
		Use:   "init [SAMPLE]",
		Short: "Write a first config, package and request, or add to them",
		Long: `Write a first config, package and request for Postgres, or add to a project. It replaces nothing.

SAMPLE is a JSON, CSV, Parquet, Avro or XLSX file, or a folder of them, here or on S3. It is read whole, to find each column's type.
--table binds a schema to a table that exists, in the database at $DATABASE_URL.
With both, the request loads the sample into that table.`,
		Example: "  depot init orders.csv\n  depot init --add s3://ingest/lines.parquet --key order_id,position\n" +
			"  depot init products.csv --table public.products\n  depot init --table 'public.*'",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options, err := given.options(command, args)
			if err != nil {
				return err
			}
			options.Config = a.configFile()
			project, err := scaffold.Draft(command.Context(), storage.New(awsconfig.Load), options)
			if failure, ok := errors.AsType[*txn.Error](err); ok && failure.Place() != "" {
				return usagef("%s (%s)", harmless(namingFlags(failure.Message)), harmless(failure.Place()))
			} else if ok {
				return usagef("%s", harmless(namingFlags(failure.Message)))
			} else if err != nil {
				return err
			}
			files, err := project.Write()
			if err != nil {
				return usageError{err}
			}
			report := a.reportOn(project, files)
			return a.print(report, report.show)
		},
	}
	given.declare(command)
	return command
}

func (a *app) reportOn(project *scaffold.Project, files scaffold.Files) initReport {
	report := initReport{Files: files, Notes: project.Notes()}
	if files.Package == "" {
		return report
	}
	if files.Config != "" && os.Getenv(scaffold.DSNVariable) == "" {
		report.Notes = append(report.Notes, scaffold.DSNAdvice)
	}
	config := ""
	if a.configPath != "" {
		config = " --config " + shellWord(a.configPath)
	}
	run := "depot run " + shellWord(files.Request) + config
	report.Next = []string{"depot deploy" + config}
	if files.Export == "" {
		report.Next = append(report.Next, run)
	} else {
		report.Notes = append(report.Notes, fmt.Sprintf(`The request loads each table from %s/<Schema>/. To copy the rows of the database at $SOURCE_URL, deploy and then run: psql "$SOURCE_URL" -f %s && %s`,
			scaffold.DataFolder, shellWord(files.Export), run))
	}
	if len(project.Created) == 0 {
		return report
	}
	report.Undo = "rm " + shellWords(project.Created)
	if key := project.SuggestedKey; key != "" {
		if strings.ContainsAny(key, `,"`) { // --key is a line of CSV
			key = `"` + strings.ReplaceAll(key, `"`, `""`) + `"`
		}
		report.Rekey = report.Undo + " && depot " + shellWords(slices.Concat(os.Args[1:], []string{"--key", key}))
	}
	return report
}

func (r initReport) written() []string {
	return slices.DeleteFunc([]string{r.Files.Config, r.Files.Package, r.Files.Request, r.Files.Export}, func(path string) bool { return path == "" })
}

func (r initReport) show() {
	if r.Files.Package == "" {
		fmt.Print("There is nothing to add.\n\n")
	} else {
		fmt.Printf("Wrote %s.\n\n", strings.Join(r.written(), ", "))
	}
	for _, note := range r.Notes {
		fmt.Println("-", harmless(note))
	}
	if r.Rekey != "" {
		fmt.Printf("\nTo start again with such a key, before you deploy:\n\n  %s\n", harmless(r.Rekey))
	} else if r.Undo != "" {
		fmt.Printf("\nTo start again with other flags, before you deploy:\n\n  %s\n", harmless(r.Undo))
	}
	if len(r.Next) > 0 {
		fmt.Printf("\nCheck the types in %s, and then run:\n\n  %s\n", r.Files.Package, strings.Join(r.Next, "\n  "))
	}
}
