package enginetest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/seed"
)

// The model of two bound tables that an application writes too. Each maps its key k to a number n.
type sharedTables map[string]map[int]int

const lowBelow = 5

func (s sharedTables) clone() sharedTables {
	return sharedTables{"Inbox": maps.Clone(s["Inbox"]), "Archive": maps.Clone(s["Archive"])}
}

func (s sharedTables) rows(table string) (rows []string) {
	for k, n := range s[table] {
		rows = append(rows, fmt.Sprintf("%d|%d", k, n))
	}
	return slices.Sorted(slices.Values(rows))
}

func (s sharedTables) String() string { return fmt.Sprint(s.rows("Inbox"), s.rows("Archive")) }

// sharedWrite is one of Depot's actions, or one of the application's statements.
type sharedWrite struct {
	text, reads, writes string
	apply               func(sharedTables)
}

func randomSharedAction(dice *rand.Rand) sharedWrite {
	target, other := "Inbox", "Archive"
	if dice.IntN(4) == 0 {
		target, other = other, target
	}
	k, n := dice.IntN(3), dice.IntN(2*lowBelow)
	action := func(operation, rest, reads string, apply func(rows map[int]int, s sharedTables)) sharedWrite {
		text := fmt.Sprintf("{operation: %s, target: app.%s, %s}", operation, target, rest)
		return sharedWrite{text, reads, target, func(s sharedTables) { apply(s[target], s) }}
	}
	data := fmt.Sprintf("data: [{k: %d, n: %d}]", k, n)
	deleteLow := func(rows map[int]int, _ sharedTables) {
		maps.DeleteFunc(rows, func(_, n int) bool { return n < lowBelow })
	}
	switch dice.IntN(7) {
	case 0, 1:
		target, other = other, target
		return action("UPSERT", "source: app."+other, other, func(rows map[int]int, s sharedTables) { maps.Copy(rows, s[other]) })
	case 2:
		return action("DELETE", "source: app."+target, target, func(rows map[int]int, _ sharedTables) { clear(rows) })
	case 3:
		return action("DELETE", "query: low, source: app."+target, target, deleteLow)
	case 4:
		return action("MERGE", "deleteMissing: true, scope: {query: low}, "+data, "", func(rows map[int]int, s sharedTables) {
			deleteLow(rows, s)
			rows[k] = n
		})
	case 5:
		return action("PATCH", data, "", func(rows map[int]int, _ sharedTables) {
			if _, exists := rows[k]; exists {
				rows[k] = n
			}
		})
	}
	return action("UPSERT", data, "", func(rows map[int]int, _ sharedTables) { rows[k] = n })
}

func (f *fixture) sqlName(schema string) string {
	found, err := f.dataset.Schema("app." + schema)
	f.must(err)
	return sqlgen.Table(found.Table)
}

// randomStatement changes one row of the tables as they are.
func randomStatement(f *fixture, dice *rand.Rand, before sharedTables) sharedWrite {
	table, k, n := pick(dice, "Inbox", "Inbox", "Archive"), dice.IntN(3), dice.IntN(2*lowBelow)
	_, exists := before[table][k]
	set := func(wanted bool) func(sharedTables) {
		return func(s sharedTables) {
			if _, exists := s[table][k]; exists == wanted {
				s[table][k] = n
			}
		}
	}
	switch {
	case !exists:
		return sharedWrite{text: fmt.Sprintf("INSERT INTO %s VALUES (%d, %d)", f.sqlName(table), k, n), apply: set(false)}
	case dice.IntN(3) == 0:
		return sharedWrite{text: fmt.Sprintf("DELETE FROM %s WHERE k = %d", f.sqlName(table), k), apply: func(s sharedTables) { delete(s[table], k) }}
	}
	return sharedWrite{text: fmt.Sprintf("UPDATE %s SET n = %d WHERE k = %d", f.sqlName(table), n, k), apply: set(true)}
}

// seesOneMoment is true of the transactions for which the manual promises it.
func seesOneMoment(actions []sharedWrite) bool {
	var read []string
	for _, action := range actions {
		if action.reads != "" {
			read = append(read, action.reads)
		}
		if len(read) > 1 || slices.Contains(read, action.writes) {
			return true
		}
	}
	return false
}

// serialOutcomes puts the statement before and after the transaction and, unless that sees one moment, between its actions.
func serialOutcomes(before sharedTables, actions []sharedWrite, statement sharedWrite) (outcomes []sharedTables) {
	for at := range len(actions) + 1 {
		if at > 0 && at < len(actions) && seesOneMoment(actions) {
			continue
		}
		tables := before.clone()
		for _, write := range slices.Insert(slices.Clone(actions), at, statement) {
			write.apply(tables)
		}
		outcomes = append(outcomes, tables)
	}
	return outcomes
}

// testApplication has an application write a row between the actions of random transactions, or during them.
func testApplication(t *testing.T, backend Backend) {
	if backend.Application == nil {
		t.Skip("the backend has no sessions that can be held open")
	}
	const anchor = "app.Anchor: {type: sequence}\n"
	first, schemas := deployed(t, backend, anchor), anchor
	for _, name := range []string{"Inbox", "Archive", "Pause"} {
		schemas += fmt.Sprintf("app.%s: {table: %s, key: [k], properties: {k: integer!, n: integer}, queries: {low: {expression: n < %d}}}\n",
			name, first.table("k INTEGER PRIMARY KEY, n INTEGER", "(0, 0)"), lowBelow)
	}
	f, dice := first.with(schemas), seed.Rand(t, 14)
	f.deploy()
	app, pause := backend.Application(t), backend.Application(t)
	tables := sharedTables{"Inbox": {0: 0}, "Archive": {0: 0}}
	for round := 1; round <= 2*backend.Transactions && !t.Failed(); round++ {
		actions := make([]sharedWrite, 1+dice.IntN(3))
		for i := range actions {
			actions[i] = randomSharedAction(dice)
		}
		texts := sqlgen.Each(actions, func(a sharedWrite) string { return a.text })
		statement := randomStatement(f, dice, tables)
		var wrote bool
		if dice.IntN(2) == 0 {
			wrote = f.writeDuring(app, statement.text, texts)
		} else {
			texts = slices.Insert(texts, dice.IntN(len(texts)+1), fmt.Sprintf("{operation: PATCH, target: app.Pause, data: [{k: 0, n: %d}]}", round))
			wrote = f.writeAtPause(app, pause, statement.text, texts)
		}
		if !wrote {
			statement.apply = func(sharedTables) {}
		}
		got := fmt.Sprint(f.rows("app.Inbox", "k n"), f.rows("app.Archive", "k n"))
		outcomes := serialOutcomes(tables, actions, statement)
		match := slices.IndexFunc(outcomes, func(s sharedTables) bool { return s.String() == got })
		if match < 0 {
			t.Fatalf("from %s\n%s\nbeside %s\ngave %s, want one of %v", tables, strings.Join(texts, "\n"), statement.text, got, outcomes)
		}
		tables = outcomes[match]
	}
}

// start runs a transaction in the background. The channel closes once it has succeeded.
func (f *fixture) start(actions []string) <-chan struct{} {
	submission, done := f.submission(uuid.NewString(), actions...), make(chan struct{})
	go func() {
		defer close(done)
		if result, err := f.runner.Run(f.Context(), submission); err != nil || result.Status != txn.Succeeded {
			f.Errorf("%s\ngave %v, %v", strings.Join(actions, "\n"), result.Error, err)
		}
	}()
	return done
}

// awaitBlocked returns when so many sessions wait for a lock, or when done closes.
func (f *fixture) awaitBlocked(sessions int, done <-chan struct{}) {
	for f.backend.Blocked(f.T) < sessions {
		select {
		case <-done:
			return
		case <-time.After(2 * time.Millisecond):
		}
	}
}

// writeDuring commits the statement once the transaction waits for its row, or has ended without doing so.
func (f *fixture) writeDuring(app Session, statement string, actions []string) (wrote bool) {
	app("BEGIN")
	wrote = app(statement)
	done := f.start(actions)
	f.awaitBlocked(1, done)
	app("COMMIT")
	<-done
	return wrote
}

// writeAtPause runs the statement while the transaction waits to write app.Pause.
func (f *fixture) writeAtPause(app, pause Session, statement string, actions []string) (wrote bool) {
	pause("BEGIN")
	pause("UPDATE " + f.sqlName("Pause") + " SET n = n")
	done, written := f.start(actions), make(chan struct{})
	f.awaitBlocked(1, done)
	go func() {
		defer close(written)
		wrote = app(statement)
	}()
	f.awaitBlocked(2, written)
	pause("ROLLBACK")
	<-done
	<-written
	return wrote
}

// The application's row is the latest in either serial order, so it must stay.
func testLatestWinsBesideAnApplication(t *testing.T, backend Backend) {
	if backend.Application == nil {
		t.Skip("the backend has no sessions that can be held open")
	}
	const own = "app.Own: {orderBy: [n], properties: {n: integer}}\n"
	first := deployed(t, backend, own)
	f := first.with(own + fmt.Sprintf("app.Bound: {table: %s, key: [k], orderBy: [n], properties: {k: integer!, n: integer}}\n",
		first.table("k INTEGER PRIMARY KEY, n INTEGER")))
	f.deploy()
	app := backend.Application(t)
	for target, key := range map[string]string{"Own": "id: a", "Bound": "k: 1"} {
		n := 0
		write := func(operation, more string) string {
			n++
			return fmt.Sprintf("{operation: %s, target: app.%s, data: [{%s, n: %d%s}]}", operation, target, key, n, more)
		}
		f.apply(write("UPSERT", ""))
		for _, older := range []struct{ operation, more string }{{"UPSERT", ""}, {"PATCH", ""}, {"MERGE", ""}, {"MERGE", ", _deleted: true"}} {
			action := write(older.operation, older.more)
			n++
			if !f.writeDuring(app, fmt.Sprintf("UPDATE %s SET n = %d", f.sqlName(target), n), []string{action}) {
				t.Fatal("the application did not write")
			}
			f.wantRows("app."+target, "n", strconv.Itoa(n))
		}
	}
}

func testRollupBesideAnApplication(t *testing.T, backend Backend) {
	if backend.Application == nil {
		t.Skip("the backend has no sessions that can be held open")
	}
	f, app := deployed(t, backend, "app.Own: {properties: {n: integer}}\n"), backend.Application(t)
	f.apply("{operation: UPSERT, target: app.Own, data: [{id: a, n: 1}]}")
	for _, c := range []struct{ set, action, want string }{
		{"version = 6, n = 6", "{operation: ROLLUP, target: app.Own, data: [{id: a, version: 5, n: 5}]}", "6|6"},
		{"version = 9, n = 9", "{operation: ROLLUP, target: app.Own, data: [{id: a, version: 8, _deleted: true}]}", "9|9"},
	} {
		if !f.writeDuring(app, "UPDATE "+f.sqlName("Own")+" SET "+c.set, []string{c.action}) {
			t.Fatal("the application did not write")
		}
		f.wantRows("app.Own", "version n", c.want)
	}
}

func testRevertBesideAnApplication(t *testing.T, backend Backend) {
	if backend.Application == nil {
		t.Skip("the backend has no sessions that can be held open")
	}
	f, app := deployed(t, backend, "app.Own: {properties: {n: integer}}\n"), backend.Application(t)
	f.apply("{operation: UPSERT, target: app.Own, data: [{id: updated, n: 1}, {id: other, n: 1}]}")
	for _, id := range []string{"updated", "inserted"} {
		wrong := f.apply(fmt.Sprintf("{operation: UPSERT, target: app.Own, data: [{id: %s, n: 2}, {id: other, n: 2}]}", id))
		revert := fmt.Sprintf("{operation: REVERT, transaction: %s, skipChanged: true}", wrong.ID)
		if !f.writeDuring(app, fmt.Sprintf("UPDATE %s SET n = 7 WHERE id = '%s'", f.sqlName("Own"), id), []string{revert}) {
			t.Fatal("the application did not write")
		}
		if rows := f.rows("app.Own", "id n"); !slices.Contains(rows, id+"|7") || !slices.Contains(rows, "other|1") {
			t.Errorf("the rows are %v, want %s|7 and other|1 among them", rows, id)
		}
	}
}
