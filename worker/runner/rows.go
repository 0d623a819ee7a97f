package runner

import (
	"context"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// rows streams an input that passes through the worker: from another location, from the message, or from objects.
func (t *transaction) rows(ctx context.Context, input *planner.Input, objects []storage.Object) value.Rows {
	return func(yield func(*value.Row) error) error {
		switch {
		case input.Remote != nil:
			if snapshot, ok := t.snapshots[remoteReadsOf(input)]; ok {
				return snapshot.Read(input)(yield)
			}
			engine, err := t.runner.Engine(input.Remote)
			if err != nil {
				return err
			}
			return engine.Read(ctx, input)(yield)
		case input.Data != nil:
			return format.ReadInline(specOf(input), input.Data, yield)
		}
		return t.readFiles(ctx, specOf(input), objects, yield)
	}
}

func specOf(input *planner.Input) format.Spec {
	spec := format.Spec{
		Format: input.Format, NeedsProperty: input.NeedsProperty, ColumnOrder: input.ColumnOrder, Options: input.Options,
		Fields: make([]format.Field, len(input.Fields)),
	}
	for i, f := range input.Fields {
		spec.Fields[i] = format.Field{
			Name: f.Name, Source: f.Source, Mapped: f.Mapped, Type: f.Type, Optional: f.Optional, Default: f.Default,
			Identifies: f.Identifies, MakesID: f.MakesID, Property: f.Property, Marker: f.Name == catalog.Deleted && !f.Property,
		}
	}
	return spec
}

func (t *transaction) readFiles(ctx context.Context, spec format.Spec, objects []storage.Object, yield func(*value.Row) error) error {
	const rowsPerReport = 8192
	reader, err := format.NewReader(spec)
	if err != nil {
		return err
	}
	var finished, total int64
	for _, object := range objects {
		total += object.Size
	}
	return t.runner.options.Store.Each(ctx, objects, func(index int, file *storage.File) error {
		var rows, reported int64
		report := func() {
			read := file.BytesRead()
			t.runner.options.Observer.SourceBytes(t.dataset.Name, read-reported)
			if reported = read; t.Meter != nil {
				t.Meter(finished+min(read, file.Size()), total)
			}
		}
		err := reader.Read(file, index, func(row *value.Row) error {
			if rows++; rows%rowsPerReport == 0 {
				report()
			}
			return yield(row)
		})
		report()
		finished += file.Size()
		return err
	})
}
