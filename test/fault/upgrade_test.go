//go:build unix

package fault

import (
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/go-json-experiment/json"

	"github.com/depot/depot/test/workertest"
)

const upgradeSchemas = workertest.Schemas + upgradeHistorySchemas + `
p.Stock: {properties: {name: string}}
p.Copy: {properties: {name: string}}
`

const upgradeTriggers = `triggers:
  - {name: log, prefix: log/, actions: [{operation: INSERT_RECORD, target: p.Log, format: CSV}], %s}
  - {name: item, prefix: item/, actions: [{operation: UPSERT, target: p.Item, format: CSV}], %[1]s}
  - {name: stock, prefix: stock/, actions: [{operation: MERGE, deleteMissing: true, target: p.Stock, format: CSV}], %[1]s}
  - {name: copy, prefix: copy/, actions: [{operation: MERGE, target: p.Copy, format: DMS, columnOrder: [id, name]}], %[1]s}
`

// This is about triggers and cursors while the workers change, and runs on Postgres. TestUpgradeKeepsWhatWasStored has both engines.
func TestUpgrade(t *testing.T) {
	program := releasedProgram(t)
	u := &upgrade{stack: newStack(t, "", workertest.Options{}), last: map[string]string{}, rows: map[string]map[string]string{"item": {}, "copy": {}}}
	common := "dataset: shop, bucket: " + u.Bucket
	released := setup{program: program, sections: fmt.Sprintf(upgradeTriggers, common)}
	current := setup{program: depotProgram(t), sections: fmt.Sprintf(upgradeTriggers, common+", reconcile: 1s")}
	u.db.drop()
	u.writePackage(upgradeSchemas)

	u.run(released, "deploy")
	u.writeReleasedHistory(released)
	old := u.spawn(released)
	u.upload("log/unseen.csv", "note\nunseen\n")
	u.upload("copy/LOAD00000001.csv", "load,new\n")
	u.upload("copy/SEGMENT1_LOAD00000001.csv", "I,segment,new\n")
	u.rows["copy"]["load"] = "new"
	for range 120 { // The released cursor names 100, and has a floor for the rest.
		u.change()
	}
	u.Send(u.change())
	u.round(u.send)
	u.check("the released worker")
	equal(t, "cursors with a floor", u.number(`SELECT count(*) FROM shop._depot_cursors AS c WHERE c::text LIKE '%floorTime%'`), 1)

	worker := u.upgradeBeside(old, current)
	u.check("the upgrade")
	equal(t, "files to backfill", u.backfill(current), 0)
	u.useReleasedHistory(current)

	// The released worker cannot know what a listing has loaded, so the queue is empty by now.
	worker.end(syscall.SIGTERM)
	u.run(released, "deploy")
	u.writeAfterRollback(released)
	old = u.spawn(released)
	u.round(u.send)
	u.round(u.send)
	u.check("the rollback")

	u.upgradeBeside(old, current)
	u.check("the second upgrade")
	equal(t, "files to backfill", u.backfill(current), 0)
	u.readAfterSecondUpgrade(current)

	// --since takes in all that has no record, so the ones that have been loaded must go first.
	for _, note := range u.notes {
		u.remove("log/" + note + ".csv")
	}
	equal(t, "files to backfill with --since", u.backfill(current, "--since", "2000-01-01"), 1)
	u.notes = append(u.notes, "unseen")
	u.check("the backfill")
}

// upgrade is a stack, and what its tables should hold.
type upgrade struct {
	*stack
	uploads int
	sent    []string
	// last is the key of each trigger's latest upload.
	last map[string]string

	notes []string
	stock string
	// rows is the name of each id, by table.
	rows map[string]map[string]string
}

// upgradeBeside deploys while files arrive and the old worker runs, and gives the new worker.
func (u *upgrade) upgradeBeside(old *process, current setup) *process {
	deploy := u.command(current, "deploy")
	u.round(u.send)
	u.must(deploy.Start())
	deployed := make(chan error, 1)
	go func() { deployed <- deploy.Wait() }()
	for len(deployed) == 0 {
		u.round(u.send)
		time.Sleep(50 * time.Millisecond)
	}
	u.must(<-deployed)
	// The released worker applies the SEGMENT file again with every change file, so its row is marked only now.
	u.db.query("UPDATE shop.p_copy SET name = 'marked' WHERE id = 'segment'")
	u.round(u.send) // Only the old worker is there to take these.
	worker := u.spawn(current)
	u.round(u.send)
	u.AwaitEmpty()

	var late []string
	u.round(func(event string) { late = append(late, event) })
	u.Await("reconciliation", func() bool {
		return !slices.ContainsFunc([]string{"log", "item", "stock", "copy"}, func(name string) bool {
			return u.number(fmt.Sprintf("SELECT count(*) FROM shop._depot_uploads WHERE object_key = '%s'", u.last[name])) == 0
		})
	})
	u.check("reconciliation")
	for _, event := range slices.Concat(late, u.sent) {
		u.Send(event)
	}
	u.AwaitEmpty()
	equal(u.t, "marked rows of the SEGMENT file", u.number("SELECT count(*) FROM shop.p_copy WHERE id = 'segment' AND name = 'marked'"), 1)
	old.end(syscall.SIGTERM)
	return worker
}

func (u *upgrade) send(event string) {
	u.sent = append(u.sent, event)
	u.Send(event)
}

// round uploads a file for each trigger.
func (u *upgrade) round(deliver func(event string)) {
	id := fmt.Sprintf("%05d", u.uploads)
	u.notes, u.stock, u.rows["item"][id] = append(u.notes, id), id, "new"
	deliver(u.upload("log/"+id+".csv", "note\n"+id+"\n"))
	deliver(u.upload("item/"+id+".csv", "id,name\n"+id+",new\n"))
	deliver(u.upload("stock/"+id+".csv", "id,name\nonly,"+id+"\n"))
	deliver(u.change())
}

func (u *upgrade) change() (event string) {
	id := fmt.Sprintf("%09d", u.uploads)
	u.rows["copy"][id] = "new"
	return u.upload("copy/20260101-"+id+".csv", "I,"+id+",new\n")
}

func (u *upgrade) upload(key, text string) (event string) {
	u.uploads++
	u.last[filepath.Dir(key)] = key
	return u.putWithEvent(key, text, u.uploads)
}

func (u *upgrade) remove(key string) {
	_, err := u.S3.DeleteObject(u.t.Context(), &s3.DeleteObjectInput{Bucket: &u.Bucket, Key: &key})
	u.must(err)
}

// check compares the tables, and then marks their rows, so that a file which is applied again shows.
func (u *upgrade) check(after string) {
	u.t.Helper()
	u.AwaitEmpty()
	if differences := u.differences(); differences != "" {
		u.t.Fatalf("after %s:\n%s", after, differences)
	}
	equal(u.t, "failures after "+after, u.number("SELECT count(*) FROM {ledger} WHERE status = 'FAILED'"), 0)
	for table, rows := range u.rows {
		u.db.query("UPDATE shop.p_" + table + " SET name = 'marked'")
		for id := range rows {
			rows[id] = "marked"
		}
	}
}

func (u *upgrade) differences() (text string) {
	compare := func(sql string, want ...string) {
		got := slices.Concat(u.db.query(sql)...)
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			text += fmt.Sprintf("%s\n got %v\nwant %v\n", sql, got, want)
		}
	}
	compare("SELECT note FROM {log}", slices.Clone(u.notes)...)
	compare("SELECT name FROM shop.p_stock", u.stock)
	for table, rows := range u.rows {
		var want []string
		for id, name := range rows {
			want = append(want, id+"="+name)
		}
		compare("SELECT id || '=' || name FROM shop.p_"+table+" WHERE id <> 'segment'", want...)
	}
	return text
}

// backfill runs that of the trigger that appends, and gives the number of files.
func (u *upgrade) backfill(with setup, flags ...string) int {
	var report struct {
		Files int `json:"files"`
	}
	u.must(json.Unmarshal(u.run(with, append([]string{"backfill", "log"}, flags...)...), &report))
	return report.Files
}
