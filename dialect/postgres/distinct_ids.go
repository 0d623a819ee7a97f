package postgres

import (
	"hash/maphash"
	"math/bits"

	"github.com/jackc/pgx/v5"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// mostTrackedIDs bounds the memory of distinctIDs.
const mostTrackedIDs = 1_000_000

// distinctIDs finds out, from an input that is being copied, that no id repeats. That saves Postgres a pass over the rows.
// The zero value has given up, which leaves the question to Postgres.
type distinctIDs struct {
	field  int
	seed   maphash.Seed
	hashes []uint64
}

// queueStart starts to track the write's ids, unless its target seems empty: the key then finds a repeat at no cost.
// It asks the statistics, since reading the table would lock it during the download.
func (d *distinctIDs) queueStart(batch *pgx.Batch, w *planner.Write) {
	field, ok := w.IDField()
	if !ok {
		return
	}
	batch.Queue("SELECT EXISTS (SELECT FROM pg_class WHERE oid = to_regclass($1) AND reltuples > 0)", sqlgen.Table(w.Target.Table)).
		QueryRow(func(row pgx.Row) error {
			var hasRows bool
			err := row.Scan(&hasRows)
			if hasRows {
				*d = distinctIDs{field: field, seed: maphash.MakeSeed(), hashes: []uint64{}}
			}
			return err
		})
}

// add only notes the id. A look-up for each row would miss the cache, and hold up the decoder.
func (d *distinctIDs) add(row *value.Row) {
	if d.hashes == nil {
		return
	}
	if id := &row.Values[d.field]; id.State == value.Present && len(id.Bytes) > 0 && len(d.hashes) < mostTrackedIDs {
		d.hashes = append(d.hashes, maphash.Bytes(d.seed, id.Bytes))
	} else {
		d.hashes = nil
	}
}

// proven is false too if an id is missing, or two have one hash. It uses a hash table of its own, since a load waits for it.
func (d *distinctIDs) proven() bool {
	slots := make([]uint64, 1<<bits.Len(uint(2*len(d.hashes))))
	mask := uint64(len(slots) - 1)
	for _, hash := range d.hashes {
		at, entry := hash&mask, hash|1 // An empty slot is 0.
		for ; slots[at] != 0; at = (at + 1) & mask {
			if slots[at] == entry {
				return false
			}
		}
		slots[at] = entry
	}
	return d.hashes != nil
}
