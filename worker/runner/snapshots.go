package runner

import (
	"context"
	"maps"
	"slices"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// remoteReader is an executor that reads another location.
type remoteReader struct {
	location *catalog.Location
	executor *catalog.Executor
}

// withSnapshots runs work while each other location that the plan reads more than once is held at one moment.
func (s *rowSource) withSnapshots(ctx context.Context, plan *planner.Plan, work func() error) error {
	inputs, reads := map[remoteReader][]*planner.Input{}, map[*catalog.Location]int{}
	for _, step := range slices.Concat(plan.Steps, plan.RemoteReads) {
		if input := step.Input(); input != nil && input.Remote != nil {
			key := readerOf(input)
			inputs[key] = append(inputs[key], input)
			reads[key.location]++
		}
	}
	maps.DeleteFunc(inputs, func(key remoteReader, _ []*planner.Input) bool { return reads[key.location] == 1 })
	if len(inputs) == 0 {
		return work()
	}
	s.snapshots = map[remoteReader]dialect.Snapshot{}
	defer func() { s.snapshots = nil }()
	shared := map[*catalog.Location]string{}
	for key, some := range inputs {
		engine, err := s.runner.Engines.Get(key.executor)
		if err != nil {
			return err
		}
		snapshotter, ok := engine.(dialect.Snapshotter)
		if !ok {
			continue
		}
		inner := work
		work = func() error {
			return snapshotter.Snapshot(ctx, some, shared[key.location], func(snapshot dialect.Snapshot) error {
				s.snapshots[key], shared[key.location] = snapshot, snapshot.ID
				return inner()
			})
		}
	}
	return work()
}

func readerOf(input *planner.Input) remoteReader {
	return remoteReader{input.Relation.Schema.Dataset.Location, input.Remote}
}
