package runner

import (
	"cmp"
	"context"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// rowSource reads one attempt's inputs: from another location, from the message, or from files.
type rowSource struct {
	runner  *Runner
	dataset *catalog.Dataset
	job     *dialect.Job
	files   listing
	// meter may be nil.
	meter     func(read, total int64)
	snapshots map[remoteReader]dialect.Snapshot
	// decoded, if it is not nil, is the input of the plan's only step.
	decoded *decodedRows
}

// Rows implements dialect.RowSource.
func (s *rowSource) Rows(ctx context.Context, step planner.Step) value.Rows {
	input := step.Input()
	return func(yield func(*value.Row) error) error {
		switch {
		case s.job.Plan.FailsBefore(step):
			return nil
		case input.Remote != nil:
			return s.readRemote(ctx, input, step.OrderBy(), yield)
		case input.Data != nil && s.decoded != nil:
			s.job.NoteDrift(step, s.decoded.drift)
			return s.decoded.each(yield)
		case input.Data != nil:
			drift, err := format.ReadInline(specOf(input), input.Data, yield)
			s.job.NoteDrift(step, drift)
			return err
		}
		spec := specOf(input)
		if step.Write != nil {
			spec.Applied = step.Write.Applied
		}
		reader, err := format.NewReader(spec)
		if err == nil {
			err = s.readFiles(ctx, reader, s.objectsOf(step), yield)
			s.job.NoteDrift(step, reader.Drift())
		}
		return err
	}
}

func (s *rowSource) readRemote(ctx context.Context, input *planner.Input, orderBy []int, yield func(*value.Row) error) error {
	if snapshot, ok := s.snapshots[readerOf(input)]; ok {
		return snapshot.Read(input, orderBy...)(yield)
	}
	engine, err := s.runner.Engines.Get(input.Remote)
	if err != nil {
		return err
	}
	return engine.Read(ctx, input, orderBy...)(yield)
}

func (s *rowSource) objectsOf(step planner.Step) []storage.Object {
	for _, set := range s.files.byAction[step.Action] {
		if set.Schema == step.Subject().Name {
			return set.Objects
		}
	}
	return nil
}

func specOf(input *planner.Input) format.Spec {
	spec := format.Spec{
		Format: input.Format, NeedsProperty: input.NeedsProperty, ColumnOrder: input.ColumnOrder, Options: input.Options,
		ExtraColumns: input.ExtraColumns, Unread: input.Unread, YieldFaults: input.YieldsFaults, Fields: make([]format.Field, len(input.Fields)),
	}
	for i, f := range input.Fields {
		spec.Fields[i] = format.Field{
			Name: f.Name, Source: f.Source, Mapped: f.Mapped, Type: f.Type, Optional: f.Optional, Nullable: f.Nullable, Default: f.Default,
			Identifies: f.Identifies, Orders: f.Orders, DeletesIf: f.DeletesIf,
			MakesID: f.MakesID, Property: f.Property, Rest: f.Rest, Marker: f.IsMarker(),
		}
	}
	return spec
}

func (s *rowSource) readFiles(ctx context.Context, reader *format.Reader, objects []storage.Object, yield func(*value.Row) error) error {
	const rowsPerReport = 8192
	var finished, total int64
	for _, object := range objects {
		total += object.Size
	}
	defer reader.Close()
	return cmp.Or(s.files.fed.Store, s.runner.Store).Each(ctx, objects, func(index int, file *storage.File) error {
		reader.DecodeAhead(index, func(n int) (format.File, bool) { return file.Ahead(n) })
		var rows, reported int64
		report := func() {
			read := file.BytesRead()
			s.runner.Observer.SourceBytes(s.dataset.Name, read-reported)
			reported = read
			if s.meter != nil {
				s.meter(finished+min(read, file.Size()), total)
			}
		}
		err := reader.Read(file, index, func(row *value.Row) error {
			rows++
			if rows%rowsPerReport == 0 {
				report()
			}
			return yield(row)
		})
		report()
		finished += file.Size()
		return err
	})
}
