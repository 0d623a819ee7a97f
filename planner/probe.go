package planner

import (
	"math"
	"slices"
)

// Probe is a dry run of one of the plan's writes, which is its last step, for any part of that write's input.
// Only the earlier writes to the same table come before it, since they decide what becomes of a row.
func (p *Plan) Probe(w *Write) *Plan {
	probe := *p
	probe.DryRun, probe.Steps, probe.Cursors, probe.RemoteReads = true, nil, nil, nil
	for _, step := range p.Steps {
		if step.Write == nil || step.Write.Target.Table != w.Target.Table {
			continue
		}
		original, write := step.Write, *step.Write
		// Counts mean nothing for a part of an input, or of an action.
		write.Guards = slices.DeleteFunc(slices.Clone(write.Guards), func(g Guard) bool { return !g.isOnRows() })
		if write.Rejects != nil {
			// The SQL counts rejects only under this guard, so it stays, with a limit that no input reaches.
			limits := *write.Rejects
			limits.Max, limits.MaxPercent = new(int64(math.MaxInt64)), nil
			write.Rejects, write.Guards = &limits, append(write.Guards, Guard{Check: TooManyRejects})
		}
		write.ActionWrites, write.Preview = 0, false
		step.Write, step.Cursor = &write, nil
		probe.Steps = append(probe.Steps, step)
		if original == w {
			write.DeleteMissing = nil
			break
		}
	}
	return &probe
}
