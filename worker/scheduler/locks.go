package scheduler

import "slices"

// maxDownloads is how many grants may fetch rows for one table at once. They can only write it one at a time.
const maxDownloads = 2

// lockTable has the holder of each lock, and counts the grants that will ask for it once they have their rows.
type lockTable struct {
	holders   map[string]*Grant
	downloads map[string]int
}

func newLockTable() lockTable {
	return lockTable{holders: map[string]*Grant{}, downloads: map[string]int{}}
}

func (t lockTable) areFree(g *Grant) bool {
	return !slices.ContainsFunc(g.Locks, func(name string) bool { return t.holders[name] != nil })
}

// isStarving reports whether the grant waits only for requests that came after it.
func (t lockTable) isStarving(g *Grant) bool {
	return !t.areFree(g) && !slices.ContainsFunc(g.Locks, func(name string) bool {
		return t.holders[name] != nil && !t.holders[name].Since.After(g.Since)
	})
}

func (t lockTable) mayDownload(g *Grant) bool {
	return !slices.ContainsFunc(g.Locks, func(name string) bool { return t.downloads[name] >= maxDownloads })
}

func (t lockTable) startDownload(g *Grant) {
	g.downloading = true
	for _, name := range g.Locks {
		t.downloads[name]++
	}
}

func (t lockTable) endDownload(g *Grant) {
	if !g.downloading {
		return
	}
	g.downloading = false
	for _, name := range g.Locks {
		t.downloads[name]--
		if t.downloads[name] == 0 {
			delete(t.downloads, name)
		}
	}
}

// lock makes the grant the follower of the one that has its tables, if one has.
func (t lockTable) lock(g *Grant) {
	t.endDownload(g)
	if !t.areFree(g) {
		holder := t.holders[g.Locks[0]]
		holder.follower, g.follows = g, holder.batch.IDs
		return
	}
	g.locked = true
	for _, name := range g.Locks {
		t.holders[name] = g
	}
}

func (t lockTable) unlock(g *Grant) {
	t.endDownload(g)
	if !g.locked {
		return
	}
	for _, name := range g.Locks {
		delete(t.holders, name)
	}
	if g.follower != nil && !g.follower.released {
		t.lock(g.follower)
	}
}
