package main

import (
	"slices"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"github.com/depot/depot/cmd/depot/check"
	"github.com/depot/depot/internal/awsconfig"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/worker/runner"
)

func (a *app) checkCommand() *cobra.Command {
	var offline bool
	command := &cobra.Command{
		Use:   "check",
		Short: "Validate the config, then try every queue, S3 place and executor",
		Long: `Validate the config, the schemas and the triggers. Then try every queue, data location,
export location, trigger prefix and executor, and name each permission or resource that is missing.

It moves no message and changes no table. In each export location it writes and removes
one hidden file. Run it with the worker's AWS role.`,
		Example: "  depot check\n  depot check --offline",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.open(runner.Options{}); err != nil {
				return err
			}
			checker := check.Checker{Catalog: a.catalog, Runner: a.runner, Store: storage.New(awsconfig.Load), AWS: awsconfig.Load}
			findings := checker.Offline()
			if !offline {
				spinner := a.spinner("checking")
				findings = append(findings, checker.Online(command.Context())...)
				_ = spinner.Finish()
			}
			return a.printFindings(findings)
		},
	}
	command.Flags().BoolVar(&offline, "offline", false, "connect to nothing")
	return command
}

func (a *app) printFindings(findings []check.Finding) error {
	report := struct {
		OK     bool            `json:"ok"`
		Checks []check.Finding `json:"checks"`
	}{!slices.ContainsFunc(findings, func(f check.Finding) bool { return f.Status == check.Failed }), findings}
	err := a.print(report, func() {
		t := newTable("Check", "Name", "Status", "Detail")
		t.SetColumnConfigs([]table.ColumnConfig{{Name: "Detail", WidthMax: 60, WidthMaxEnforcer: text.WrapSoft}})
		for _, f := range findings {
			t.AppendRow(table.Row{f.Kind, f.Name, f.Status, harmless(f.Detail)})
		}
		t.Render()
	})
	if err == nil && !report.OK {
		return errFailed
	}
	return err
}
