package runner

import (
	"context"
	"maps"
	"slices"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/planner"
)

// remoteReads is the inputs that one executor reads on another location.
type remoteReads struct {
	location *catalog.Location
	executor *catalog.Executor
}

// withSnapshots runs work while each other location that the plan reads more than once is held at one moment.
func (t *transaction) withSnapshots(ctx context.Context, plan *planner.Plan, work func() error) error {
	inputs, reads := map[remoteReads][]*planner.Input{}, map[*catalog.Location]int{}
	for _, step := range slices.Concat(plan.Steps, plan.RemoteExports) {
		if input := step.Input(); input != nil && input.Remote != nil {
			key := remoteReadsOf(input)
			inputs[key] = append(inputs[key], input)
			reads[key.location]++
		}
	}
	maps.DeleteFunc(inputs, func(key remoteReads, _ []*planner.Input) bool { return reads[key.location] == 1 })
	if len(inputs) == 0 {
		return work()
	}
	t.snapshots = map[remoteReads]dialect.Snapshot{}
	defer func() { t.snapshots = nil }()
	shared := map[*catalog.Location]string{}
	for key, some := range inputs {
		engine, err := t.runner.Engine(key.executor)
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
				t.snapshots[key], shared[key.location] = snapshot, snapshot.ID
				return inner()
			})
		}
	}
	return work()
}

func remoteReadsOf(input *planner.Input) remoteReads {
	return remoteReads{input.Relation.Schema.Dataset.Location, input.Remote}
}
