package postgres_test

import (
	"testing"

	"github.com/depot/depot/internal/txn"
)

func TestBatchChecksDeferredConstraintsAfterEachTransaction(t *testing.T) {
	d := newDatabase(t, "SELECT")
	d.must(d.tryDeploy("s.Node: {properties: {parent: string, owner: string}}"))
	d.exec(`ALTER TABLE d.s_node ADD FOREIGN KEY (parent) REFERENCES d.s_node INITIALLY DEFERRED,
		ADD CONSTRAINT "an owner's key" FOREIGN KEY (owner) REFERENCES d.s_node DEFERRABLE INITIALLY IMMEDIATE`)
	node := func(row string) request { return upsertOf("s.Node", row) }
	both := func(a, b request) request { return request{a.id + b.id, a.action + ", " + b.action} }

	for name, batch := range map[string][]request{
		"a parent from a later transaction": {node(`"id": "a", "parent": "b"`), node(`"id": "b"`)},
		"an owner from a later action":      {node(`"id": "a"`), both(node(`"id": "b", "owner": "c"`), node(`"id": "c"`))},
	} {
		if _, err := d.applyBatch(batch...); err == nil {
			t.Fatalf("%s: the batch was applied", name)
		}
	}
	entries, err := d.applyBatch(node(`"id": "a"`), both(node(`"id": "b", "parent": "c"`), node(`"id": "c", "owner": "a"`)))
	d.must(err)
	d.wantCounts(entries[1].Result, txn.Counts{Inserted: 1})
	d.want("SELECT count(*), count(DISTINCT xmin::text) FROM d.s_node", "3|1")
}

func TestDeferredTriggerSeesNoLaterTransactionOfItsBatch(t *testing.T) {
	d := newDatabase(t, "CREATE TABLE seen (id text, total bigint)")
	d.must(d.tryDeploy("s.Node: {properties: {n: integer}}"))
	d.exec(`CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO public.seen SELECT NEW.id, count(*) FROM d.s_node; RETURN NULL; END$$;
		CREATE CONSTRAINT TRIGGER noted AFTER INSERT ON d.s_node INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()`)
	_, err := d.applyBatch(upsertOf("s.Node", `"id": "a"`), upsertOf("s.Node", `"id": "b"`), upsertOf("s.Node", `"id": "c"`))
	d.must(err)
	d.want("SELECT * FROM seen ORDER BY id", "a|1;b|2;c|3")
}
