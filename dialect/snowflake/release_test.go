package snowflake_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/snowflaketest"
)

func TestDatasetOfTheFirstReleaseMigrates(t *testing.T) {
	// The name is in the ledger's row, so it cannot be random, and the test stays off real accounts.
	executor := snowflaketest.Emulator(t).Executor()
	f := named(t, executor, "RELEASED", dogs)
	t.Cleanup(func() { f.must(f.engine.Drop(context.WithoutCancel(t.Context()), f.dataset)) })
	dump, err := os.ReadFile("testdata/releases/first.sql")
	f.must(err)
	snowflaketest.Query(t, executor, strings.Split(string(dump), ";\n\n")...)

	f.deploy()
	equal(t, "what is left to do", f.pending(), nil)
	f.counts(olderDog, txn.Counts{Updated: 1})

	next := f.with(widerDogs)
	next.deploy()
	replay, err := next.runner.Run(t.Context(), next.submission("first", agedDog))
	f.must(err)
	if !replay.Replayed || replay.Status != txn.Succeeded {
		t.Fatalf("the release's transaction gave %+v", replay)
	}
	equal(t, "its counts", *replay.ActionResults[0].Counts, txn.Counts{Inserted: 1})
	next.counts(`{operation: UPSERT, target: pet.Dog, data: [{id: a, name: Rex, age: "4.5"}]}`, txn.Counts{Updated: 1})
	next.wantRows("SELECT VERSION, AGE FROM PET_HISTORY.DOG", "1|3.000000", "2|4.000000", "3|4.500000")
}
