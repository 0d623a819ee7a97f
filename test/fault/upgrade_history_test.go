//go:build unix

package fault

import (
	"crypto/rand"
	"slices"
	"strings"
)

// These steps of TestUpgrade have tables of their own, since its checks write to the others behind history's back.
const upgradeHistorySchemas = `
p.Person: {properties: {name: string}}
p.Replica: {properties: {name: string}}
`

func (u *upgrade) writeReleasedHistory(released setup) {
	u.transact(released, "right", mergePeople(`{"id":"a","name":"Ann"},{"id":"b","name":"Bo"},{"id":"c","name":"secret"},{"id":"d","name":"secret"}`))
	u.transact(released, "left", mergePeople(`{"id":"d","_deleted":true}`))
	u.transact(released, "wrong", mergePeople(`{"id":"a","name":"wrong"},{"id":"b","_deleted":true},{"id":"e","name":"wrong"}`))
}

func (u *upgrade) useReleasedHistory(current setup) {
	u.replicate(current, "the first read", "a=wrong c=secret e=wrong")
	equal(u.t, "deleted ids in the first read", u.number("SELECT count(*) FROM shop.p_replica__history WHERE _deleted"), 2)

	u.run(current, "revert", "wrong")
	u.replicate(current, "the revert", "a=Ann b=Bo c=secret")

	u.transact(current, "erase", `{"operation":"ERASE","target":"p.Person","data":[{"id":"c"},{"id":"d"}]}`)
	equal(u.t, "erased values in history", u.number("SELECT count(*) FROM shop.p_person__history WHERE name = 'secret'"), 0)
	u.replicate(current, "the erasure", "a=Ann b=Bo")

	u.transact(current, "unread", mergePeople(`{"id":"f","name":"Fay"}`))
}

// The release adds nothing to _depot_commits.
func (u *upgrade) writeAfterRollback(released setup) {
	u.transact(released, "rolled-back", mergePeople(`{"id":"a","name":"Anna"},{"id":"b","_deleted":true},{"id":"g","name":"Gus"}`))
}

func (u *upgrade) readAfterSecondUpgrade(current setup) {
	u.transact(current, "upgraded", mergePeople(`{"id":"h","name":"Hal"}`))
	u.replicate(current, "the second upgrade", "a=Anna f=Fay g=Gus h=Hal")
}

func mergePeople(rows string) string { return merge("p.Person", rows) }

// replicate moves the cursor, after which both tables must hold the rows.
func (u *upgrade) replicate(with setup, after, want string) {
	u.t.Helper()
	u.transact(with, rand.Text(), `{"operation":"ROLLUP","target":"p.Replica","source":"p.Person","cursor":"replica"}`)
	for _, table := range []string{"p_person", "p_replica"} {
		rows := u.db.query("SELECT id || '=' || name FROM shop." + table + " ORDER BY id")
		equal(u.t, table+" after "+after, strings.Join(slices.Concat(rows...), " "), want)
	}
}
