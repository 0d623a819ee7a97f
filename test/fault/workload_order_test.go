//go:build unix

package fault

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// orderedTable is the model of a table whose writes are numbered, and must take effect in that order however they arrive.
type orderedTable struct {
	name   string
	writes int
	// want is the number of each id's last write.
	want map[string]int
}

func newOrderedTable(name string) orderedTable {
	return orderedTable{name: name, want: map[string]int{}}
}

// write gives the next write's rows, formatted from an id and the number. One id is its own, so that its loss shows.
// It shares one with its neighbours, and one with every write.
func (o *orderedTable) write(format string) (n int, rows []string) {
	o.writes++
	for _, id := range []string{fmt.Sprint("own", o.writes), fmt.Sprint("near", o.writes/4), "all"} {
		o.want[id] = o.writes
		rows = append(rows, fmt.Sprintf(format, id, o.writes))
	}
	return o.writes, rows
}

func (s *soak) sendLatest() {
	tx := s.next()
	_, rows := s.latest.write(`{"id":%q,"n":%d}`)
	s.submit(&s.delayed, tx, appendNote(tx.id), upsert("p.Latest", strings.Join(rows, ",")))
}

func (s *soak) checkOrder(o orderedTable, r *report) {
	got := s.numbers("SELECT id, n FROM " + s.db.table(o.name))
	for _, id := range slices.Sorted(maps.Keys(o.want)) {
		n, found := got[id]
		r.note(lost, o.name+"/"+id, !found)
		r.note(misordered, o.name+"/"+id, found && n != o.want[id])
	}
	// A later write may have mended the table, but history keeps the step back.
	last := map[string]int{}
	for _, row := range s.db.query("SELECT id, n FROM " + s.db.history(o.name) + " ORDER BY id, version") {
		n, err := strconv.Atoi(row[1])
		s.must(err)
		r.note(misordered, fmt.Sprintf("%s/%s: %d after %d", o.name, row[0], n, last[row[0]]), n <= last[row[0]])
		last[row[0]] = n
	}
}
