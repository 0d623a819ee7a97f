package main

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/depot/depot/cmd/depot/builtin"
	"github.com/depot/depot/cmd/depot/scenario"
	"github.com/depot/depot/internal/awsconfig"
	"github.com/depot/depot/internal/storage"
)

func (a *app) runBuiltin(ctx context.Context, target scenario.Target) error {
	progress := os.Stderr
	if a.watched(os.Stdout) {
		progress = os.Stdout
	}
	options := builtin.Options{
		Target:   target,
		Version:  fmt.Sprintf("%s (%s, %s/%s)", currentVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH),
		Progress: harmlessWriter{progress},
	}
	if a.catalog != nil {
		options.Stages, options.S3 = builtin.StagesOf(a.catalog, target.Executor), storage.New(awsconfig.Load)
	}
	report, err := builtin.Run(ctx, options)
	if err != nil {
		return err
	}
	if err := a.print(report, func() {}); err != nil {
		return err
	}
	if report.Failed > 0 {
		return errFailed
	}
	return nil
}
