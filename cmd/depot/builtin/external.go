package builtin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
)

// StagesOf gives the external stages of the locations that the executor serves.
func StagesOf(c *catalog.Catalog, executor *catalog.Executor) map[string]string {
	stages := map[string]string{}
	for _, location := range c.Locations {
		if location.Executor == executor {
			maps.Copy(stages, location.Stages)
		}
	}
	for _, dataset := range c.Datasets {
		for _, tier := range dataset.Tiers() {
			if slices.ContainsFunc(catalog.Purposes, func(purpose catalog.Purpose) bool {
				serving, err := tier.Executor(purpose)
				return err == nil && serving == executor
			}) {
				maps.Copy(stages, tier.Location.Stages)
			}
		}
	}
	return stages
}

// externalStage is a user's stage, and the throwaway folder under it in which a scenario keeps its files.
type externalStage struct{ name, root, scratch string }

// tryOnS3 plays the scenario on real S3, since Snowflake cannot read the emulated one.
func (f feature) tryOnS3(ctx context.Context, options Options) (result Result, err error) {
	probe := options.S3.Create(ctx, f.stage.scratch+"_probe")
	_, err = io.WriteString(probe, "depot test")
	err = errors.Join(err, probe.Close())
	if err != nil && ctx.Err() == nil {
		return Result{Status: Skipped, Message: fmt.Sprintf("it needs to write files under %s: %v", f.stage.root, err)}, nil
	}
	defer func() {
		if removeErr := removeFolder(ctx, options.S3, f.stage.scratch); removeErr != nil {
			err = errors.Join(err, fmt.Errorf("files are left in %s: %w", f.stage.scratch, removeErr))
		}
	}()
	target := options.Target
	target.Store, target.Stages = options.S3, map[string]string{f.stage.root: f.stage.name}
	return f.play(ctx, target)
}

// removeFolder works after an interrupt too.
func removeFolder(ctx context.Context, store *storage.Store, folder string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	var uris []string
	for object, err := range store.Scan(ctx, folder) {
		if err != nil {
			return err
		}
		uris = append(uris, object.URI)
	}
	return store.Remove(ctx, uris)
}
