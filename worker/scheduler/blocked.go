package scheduler

import "slices"

// blockedGrants is the grants that wait for a lock in the database. Such a wait can last for hours.
type blockedGrants []*Grant

// holdAny reports whether one of them has any of the locks.
func (b blockedGrants) holdAny(locks []string) bool {
	return slices.ContainsFunc(b, func(g *Grant) bool { return g.locked && overlap(g.Locks, locks) })
}

// holdUp reports whether the request would only join one of the waits, and take up another connection.
//
// The database does not say what is locked, and a locked row stops no reader. So a request that merely has a table
// in common with a blocked grant may try, until parking is crowded.
func (b blockedGrants) holdUp(r *Request, crowded bool) bool {
	return b.holdAny(r.Locks) || slices.ContainsFunc(b, func(g *Grant) bool {
		if len(g.Locks) == 0 && len(g.Reads) > 0 && isSubset(g.Reads, slices.Concat(r.Reads, r.Locks)) {
			return true // What stops a reader stops everyone.
		}
		return crowded && (overlap(r.Reads, g.Reads) || overlap(r.Reads, g.Locks) || overlap(r.Locks, g.Reads) || overlap(r.Locks, g.Locks))
	})
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

func isSubset(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(name string) bool { return !slices.Contains(whole, name) })
}
