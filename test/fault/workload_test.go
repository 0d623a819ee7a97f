//go:build unix

package fault

import "fmt"

// sentTransaction is a transaction that the soak sent. Each appends rows that hold its id, so that a second apply shows.
type sentTransaction struct {
	id   string
	rows int
	// outcomes are those that it may have.
	outcomes []string
	exports  bool
}

// items are the rows of p.Item, which every export reads.
const (
	items     = `{"id":"1","name":"one"},{"id":"2","name":"two"},{"id":"3","name":"three"}`
	itemCount = 3
)

func (s *soak) send(count int) {
	for range count {
		tx := sentTransaction{id: fmt.Sprint("t", len(s.sent)), rows: 1, outcomes: []string{"SUCCEEDED"}}
		actions := []string{appendNote(tx.id)}
		switch n := s.random.IntN(100); {
		case n < 8:
			tx.rows, actions = 2, append(actions, sleep(10), upsert("p.Count", fmt.Sprintf(`{"id":%d,"count":%d}`, n, len(s.sent))), appendNote(tx.id))
		case n < 16:
			tx.rows, actions = 5, []string{s.appendFile(tx.id, 5)}
		case n < 18:
			tx.rows, actions = manyRows, []string{s.appendFile(tx.id, manyRows)}
		case n < 22:
			tx.exports, actions = true, append(actions, s.export("p.Item", tx.id, 30))
		case n < 26:
			tx.outcomes, actions = []string{"DUPLICATE_ID"}, append(actions, upsert("p.Count", `{"id":1},{"id":1}`))
		case n < 31: // A second run of this one would as likely as not end the other way.
			tx.outcomes, actions = []string{"SUCCEEDED", "SQL_ERROR"}, append(actions, call("p.Gamble"))
		}
		s.sent = append(s.sent, tx)
		s.Send(request(tx.id, actions...))
		// A new message rightly runs a failed id again, so only those with one outcome are sent twice.
		if s.random.IntN(20) == 0 && len(tx.outcomes) == 1 && s.resends {
			s.Send(request(tx.id, actions...))
		}
	}
}
