package postgres

import (
	"hash/maphash"

	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// mostTrackedIDs bounds the memory of distinctIDs, at about 20 MiB.
const mostTrackedIDs = 900_000

// distinctIDs finds out, while an input is copied, that no id repeats. The worker has time to spare then,
// and Postgres is saved a pass over the rows. The zero value has given up, which leaves the question to Postgres.
type distinctIDs struct {
	field  int
	seed   maphash.Seed
	hashes map[uint64]struct{}
}

func newDistinctIDs(w *planner.Write) distinctIDs {
	field, ok := w.IDField()
	if !ok {
		return distinctIDs{}
	}
	return distinctIDs{field: field, seed: maphash.MakeSeed(), hashes: map[uint64]struct{}{}}
}

func (d *distinctIDs) add(row *value.Row) {
	if d.hashes == nil {
		return
	}
	id, before := &row.Values[d.field], len(d.hashes)
	if id.State == value.Present && len(id.Bytes) > 0 {
		d.hashes[maphash.Bytes(d.seed, id.Bytes)] = struct{}{}
	}
	if len(d.hashes) == before || before == mostTrackedIDs {
		d.hashes = nil
	}
}

// proven is false too if an id is missing, or two have one hash.
func (d *distinctIDs) proven() bool { return d.hashes != nil }
