package runner_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/snowflaketest"
)

func TestRequestsThatShareAPlanShareNothingOfTheirRows(t *testing.T) {
	for name, executor := range map[string]func(*testing.T) *catalog.Executor{
		"Postgres": postgres, "Snowflake": func(t *testing.T) *catalog.Executor { return snowflaketest.Executor(t) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, executor, postgres)
			p := w.start(nil, catalog.DatasetConfig{Name: w.name, Location: "near", Package: dogs})
			for i, step := range []struct {
				rows    string
				code    txn.Code
				ignored []string
			}{
				{rows: `{"id": "a", "name": "A", "price": 1, "tail": true}`, ignored: []string{"tail"}},
				{rows: `{"id": "a", "title": "B", "price": 2}`, code: txn.ColumnNotFound}, // which looks like a renamed key
				{rows: `{"id": "a", "price": "much"}`, code: txn.InvalidValue},
				{rows: `{"id": "a", "price": 3}`},
			} {
				result := <-p.background(p.message(w.name, write(txn.Upsert, step.rows)))
				if result.Error != nil && result.Error.Code != step.code || result.Error == nil && (step.code != "" || !slices.Equal(result.ActionResults[0].IgnoredColumns, step.ignored)) {
					t.Errorf("request %d gave %+v", i, result)
				}
			}
		})
	}
}

// A dry run is planned by itself, so it shows whether both ways give one fingerprint.
func TestAPreparedRequestIsKnownByItsRows(t *testing.T) {
	w := newWorld(t, postgres, postgres)
	p := w.start(nil, catalog.DatasetConfig{Name: "d", Location: "near", Package: dogs})
	first := p.message("d", write(txn.Upsert, `{"name": "é", "id": "a"}`))
	p.succeed(first)
	for _, dryRun := range []bool{false, true} {
		for rows, conflicts := range map[string]bool{`{"id":"a","name":"\u00e9"}`: false, `{"id": "a", "name": "e"}`: true} {
			again := p.message("d", write(txn.Upsert, rows))
			again.Request.ID, again.Request.DryRun = first.Request.ID, dryRun
			if result := <-p.background(again); (result.Error != nil && result.Error.Code == txn.IDConflict) != conflicts {
				t.Errorf("%s, as a dry run %t, gave %s %v", rows, dryRun, result.Status, result.Error)
			}
		}
	}
}

func TestMoreKindsOfRequestThanAreKeptPrepared(t *testing.T) {
	w := newWorld(t, postgres, postgres)
	p := w.start(nil, catalog.DatasetConfig{Name: "d", Location: "near", Package: dogs})
	var pending []<-chan txn.Result
	for i := range 300 {
		pending = append(pending, p.background(p.message("d",
			fmt.Sprintf(`{"operation": "UPSERT", "target": "pet.Dog", "columnMapping": {"name": "n%d"}, "data": [{"id": "%[1]d", "n%[1]d": "%[1]d"}]}`, i))))
	}
	for _, done := range pending {
		<-done
	}
	dogs := p.dogs(p.catalog.Datasets[0])
	for i := range pending {
		if got, want := dogs[fmt.Sprint(i)], fmt.Sprint("1 ", i); got != want {
			t.Fatalf("dog %d is %q, want %q", i, got, want)
		}
	}
}
