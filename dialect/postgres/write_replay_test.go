package postgres_test

import (
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
)

func TestDMSChangesThatWereValidInTheirOrder(t *testing.T) {
	const swap = "U,1,tmp\nU,2,a\nU,1,b\n"
	for name, c := range map[string]struct {
		changes, options, rows string
		counts                 txn.Counts
		failsAt                int64
	}{
		"passed on":           {changes: "U,3,d\nU,2,c\nU,1,b\n", rows: "1|b;2|c;3|d", counts: txn.Counts{Updated: 3}},
		"swapped":             {changes: swap, rows: "1|b;2|a;3|c", counts: txn.Counts{Updated: 2}},
		"deleted and back":    {changes: "D,1,\nU,2,a\nI,1,b\nD,3,\nI,4,c\nD,9,\n", rows: "1|b;2|a;4|c", counts: txn.Counts{Inserted: 1, Updated: 2, Deleted: 1, NotFound: 1}},
		"through COPY":        {changes: strings.Repeat(swap+"U,2,tmp\nU,1,a\nU,2,b\n", 200) + swap, rows: "1|b;2|a;3|c", counts: txn.Counts{Updated: 2}},
		"partly applied":      {changes: "I,3,a\nU,3,c\n" + swap, rows: "1|b;2|a;3|c", counts: txn.Counts{Updated: 2, Unchanged: 1}},
		"freed later":         {changes: "U,1,b\nU,2,tmp\nU,2,z\n", rows: "1|b;2|z;3|c", counts: txn.Counts{Updated: 2}},
		"from a missing row":  {changes: swap + "I,4,c\n", options: `, "deleteMissing": true`, rows: "1|b;2|a;4|c", counts: txn.Counts{Inserted: 1, Updated: 2, Deleted: 1}},
		"a violation, really": {changes: swap + "I,4,c\nI,5,e\n", rows: "1|a;2|b;3|c", failsAt: 4},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t, "CREATE TABLE desks (id int PRIMARY KEY, phone varchar(9) UNIQUE); INSERT INTO desks VALUES (1, 'a'), (2, 'b'), (3, 'c')")
			d.must(d.tryDeploy("b.Desk: {table: public.desks, key: [id], properties: {id: integer!, phone: string}}"))
			d.file("dms/20260101-100000000.csv", "")
			d.file("dms/20260102-100000000.csv", c.changes)
			result := <-d.start(`{"operation": "MERGE", "target": "b.Desk", "locationUri": "s3://files/dms", "format": "DMS", "columnOrder": ["id", "phone"]` + c.options + "}")
			d.want("SELECT * FROM desks ORDER BY id", c.rows)
			if c.failsAt == 0 {
				d.wantCounts(result, c.counts)
				return
			}
			d.wantError(result, txn.SQLError, "(phone)=(c) already exists. (SQLSTATE 23505)")
			if e := result.Error; e.File != "s3://files/dms/20260102-100000000.csv" || e.Line != c.failsAt {
				t.Errorf("the failure is at %s", e.Place())
			}
		})
	}
}
