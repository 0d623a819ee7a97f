package runner_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/test/snowflaketest"
)

func snowflake(t *testing.T) *catalog.Executor { return snowflaketest.Executor(t) }

// inEachDirection runs a test with its two locations on each pair of engines.
func inEachDirection(t *testing.T, test func(world)) {
	t.Parallel()
	t.Run("Postgres and Postgres", func(t *testing.T) { test(newWorld(t, postgres, postgres)) })
	t.Run("Postgres and Snowflake", func(t *testing.T) { test(newWorld(t, postgres, snowflake)) })
	t.Run("Snowflake and Postgres", func(t *testing.T) { test(newWorld(t, snowflake, postgres)) })
}

const (
	exactDog   = `{"id": "exact", "name": "", "price": "123456789012345678.123456", "born": "2020-01-02T03:04:05.678901Z", "extra": {"n": 9007199254740993}}`
	exactCells = `1  123456789012345678.123456 2020-01-02T03:04:05.678901Z {"n":9007199254740993}`
)

func (p process) wantDogs(dataset *catalog.Dataset, want map[string]string) {
	p.Helper()
	for _, tier := range dataset.Tiers() {
		if got := p.dogs(tier); !maps.Equal(got, want) {
			p.Errorf("%s on %s holds %q, want %q", tier.Name, tier.Location.Name, got, want)
		}
	}
}

func TestSourceOnAnotherLocation(t *testing.T) {
	inEachDirection(t, func(w world) {
		const source = dogs + "\npet.Odd: {properties: {price: string}, queries: {named: {arguments: [{name: wanted, type: string}], expression: id == wanted}}}"
		p := w.start(nil,
			catalog.DatasetConfig{Name: w.name + "_source", Location: "far", Package: source},
			catalog.DatasetConfig{Name: w.name, Location: "near", Package: dogs})
		rows, want := []string{exactDog}, map[string]string{"exact": exactCells}
		for i := range 1500 {
			rows, want[fmt.Sprint(i)] = append(rows, fmt.Sprintf(`{"id": %d, "name": "n%[1]d"}`, i)), fmt.Sprintf("1 n%d", i)
		}
		p.succeed(p.message(w.name+"_source", write(txn.Upsert, strings.Join(rows, ","))+
			`, {"operation": "UPSERT", "target": "pet.Odd", "data": [{"id": "0", "price": "0.0000001"}, {"id": "1"}]}`))
		p.succeed(p.message(w.name, write(txn.Upsert, `{"id": "stray"}`)))

		from := `"target": "pet.Dog", "sourceDatasetId": "` + w.name + `_source"`
		result := p.succeed(p.message(w.name, `{"operation": "MERGE", "deleteMissing": true, "source": "pet.Dog", `+from+"}"))
		if got := *result.ActionResults[0].Counts; got != (txn.Counts{Inserted: 1501, Deleted: 1}) {
			w.Errorf("the counts are %+v", got)
		}
		patch := `{"operation": "PATCH", "source": "pet.Odd", "query": "named", "arguments": {"wanted": "%d"}, ` + from + "}"
		p.succeed(p.message(w.name, fmt.Sprintf(patch, 1)))
		if e := (<-p.background(p.message(w.name, fmt.Sprintf(patch, 0)))).Error; e == nil || e.Code != txn.InvalidValue || e.Column != "price" {
			w.Errorf("a price that would be rounded gave %v", e)
		}
		p.wantDogs(p.catalog.Datasets[1], want)
	})
}

func TestExportFromAnotherLocation(t *testing.T) {
	inEachDirection(t, func(w world) {
		p := w.start(nil,
			catalog.DatasetConfig{Name: w.name + "_source", Location: "far", Package: dogs},
			catalog.DatasetConfig{Name: w.name, Location: "near", Package: dogs})
		p.succeed(p.message(w.name+"_source", write(txn.Upsert, exactDog)))
		const export = `{"operation": "EXPORT", "source": "pet.Dog", "sourceDatasetId": %q, "format": "CSV", "locationUri": "s3://files/out/%[1]s"}`
		result := p.succeed(p.message(w.name, fmt.Sprintf(export, w.name+"_source")+","+
			write(txn.Upsert, `{"id": "a", "name": "A"}, {"id": "b", "name": "B"}`)+","+fmt.Sprintf(export, w.name)))
		if far, near := result.ActionResults[0].Export, result.ActionResults[2].Export; far.Rows != 1 || near.Rows != 2 {
			w.Errorf("the exports are %+v and %+v", far, near)
		}
		p.succeed(p.message(w.name, `{"operation": "UPSERT", "target": "pet.Dog", "format": "CSV", "locationUri": "s3://files/out"}`))
		p.wantDogs(p.catalog.Datasets[1], map[string]string{"exact": exactCells, "a": "1 A", "b": "1 B"})
	})
}

func (w world) composite(around intercept) process {
	return w.start(around, catalog.DatasetConfig{Name: w.name, Location: "both", Package: dogs})
}

func TestCrashBetweenTheTwoCommits(t *testing.T) {
	inEachDirection(t, func(w world) {
		ctx, crash := context.WithCancel(w.Context())
		defer crash()
		doomed := w.composite(func(_ context.Context, _ string, _ []*dialect.Job, apply func() ([]dialect.Entry, error)) ([]dialect.Entry, error) {
			defer crash()
			return apply()
		})
		message := doomed.message(w.name, write(txn.Upsert, exactDog+`, {"id": "a", "name": "A"}, {"id": "b"}`)+","+
			write(txn.Patch, `{"id": "a", "name": "A2"}`)+","+write(txn.Delete, `{"id": "b"}`))
		if result, err := doomed.Runner.Run(ctx, message); err == nil {
			w.Fatalf("a result came before the secondary had the rows: %+v", result)
		}
		p := w.composite(nil)
		p.await(message, func(state txn.Result) bool { return state.Status == txn.Running && state.Phase == txn.PhasePostCommit })
		if result := p.succeed(message); !result.Replayed || result.ActionResults[0].Counts.Inserted != 3 {
			w.Errorf("the second delivery gave %+v", result)
		}
		p.await(message, func(state txn.Result) bool { return state.Status == txn.Succeeded })
		p.wantDogs(p.catalog.Datasets[0], map[string]string{"exact": exactCells, "a": "2 A2"})
	})
}

func TestSecondaryIsDownAndThenRefuses(t *testing.T) {
	inEachDirection(t, func(w world) {
		var tries atomic.Int32
		p := w.composite(func(_ context.Context, executor string, _ []*dialect.Job, apply func() ([]dialect.Entry, error)) ([]dialect.Entry, error) {
			if executor == "near" {
				return apply()
			}
			switch tries.Add(1) {
			case 1, 2:
				return nil, txn.Transient(txn.DatabaseDown, errors.New("down"))
			case 3:
				return nil, txn.Errorf(txn.AccessDenied, "refused")
			case 4:
				_, _ = apply()
				return nil, txn.Transient(txn.DatabaseDown, errors.New("the reply to the commit was lost"))
			}
			return apply()
		})
		if result := p.succeed(p.message(w.name, write(txn.Upsert, `{"id": "a", "name": "A"}`))); result.Replayed || tries.Load() != 5 {
			w.Errorf("after %d tries the result is %+v", tries.Load(), result)
		}
		p.wantDogs(p.catalog.Datasets[0], map[string]string{"a": "1 A"})
	})
}

func TestChangesCarriedOverInTheOppositeOrder(t *testing.T) {
	inEachDirection(t, func(w world) {
		committed, overtaken := make(chan struct{}), make(chan struct{})
		slow := w.composite(func(_ context.Context, executor string, _ []*dialect.Job, apply func() ([]dialect.Entry, error)) ([]dialect.Entry, error) {
			if executor == "far" {
				close(committed)
				<-overtaken
			}
			return apply()
		})
		quick := w.composite(nil)
		first := slow.background(slow.message(w.name, write(txn.Upsert, `{"id": "a", "name": "old"}, {"id": "b"}, {"id": "c", "name": "C"}`)))
		<-committed
		quick.succeed(quick.message(w.name, write(txn.Merge, `{"id": "a", "name": "new"}, {"id": "b", "_deleted": true}`)))
		close(overtaken)
		if result := <-first; result.Status != txn.Succeeded {
			w.Errorf("the first transaction gave %+v", result)
		}
		quick.wantDogs(quick.catalog.Datasets[0], map[string]string{"a": "2 new", "c": "1 C"})
	})
}

func TestDeployFillsANewSecondary(t *testing.T) {
	inEachDirection(t, func(w world) {
		for round, want := range []map[string]string{{"a": "1 0"}, {"a": "2 1"}} {
			// In the second round the secondary comes back after a time without it.
			alone := w.start(nil, catalog.DatasetConfig{Name: w.name, Location: "near", Package: dogs})
			alone.succeed(alone.message(w.name, write(txn.Upsert, fmt.Sprintf(`{"id": "a", "name": "%d"}, {"id": "b"}`, round))+","+write(txn.Delete, `{"id": "b"}`)))
			p := w.composite(nil)
			p.wantDogs(p.catalog.Datasets[0], want)
			if _, err := alone.Runner.Run(w.Context(), alone.message(w.name, write(txn.Delete, `{"id": "a"}`))); !errors.Is(err, dialect.ErrSuperseded) {
				w.Errorf("a worker that knows nothing of the secondary gave %v", err)
			}
		}
	})
}

func TestExecutorsByPurpose(t *testing.T) {
	w := newWorld(t, postgres, postgres)
	var used []string
	rollups := []catalog.ExecutorChoice{{Purposes: []catalog.Purpose{catalog.ForRollup}, Executor: "heavy"}}
	p := w.start(func(_ context.Context, executor string, jobs []*dialect.Job, apply func() ([]dialect.Entry, error)) ([]dialect.Entry, error) {
		if reader := jobs[0].Plan.Steps[0].Write.Input.Remote; reader != nil {
			executor += " from " + reader.Name
		}
		used = append(used, executor)
		return apply()
	},
		catalog.DatasetConfig{Name: "source", Location: "far", Package: dogs, Executors: rollups},
		catalog.DatasetConfig{Name: "copy", Location: "both", Package: dogs})
	p.succeed(p.message("source", write(txn.Upsert, `{"id": "a"}`)))
	p.succeed(p.message("source", write(txn.Rollup, `{"id": "a", "version": 5}`)))
	p.succeed(p.message("copy", `{"operation": "ROLLUP", "target": "pet.Dog", "source": "pet.Dog", "sourceDatasetId": "source"}`))
	if want := []string{"far", "heavy", "near from heavy", "far from near"}; !slices.Equal(used, want) {
		t.Errorf("the executors were %q, want %q", used, want)
	}
	p.wantDogs(p.catalog.Datasets[1], map[string]string{"a": "5"})
}

func TestSourcesOnAnotherLocationShowOneMoment(t *testing.T) {
	for name, secondExecutor := range map[string]string{"one executor": "far", "two executors": "heavy"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, postgres, postgres)
			const slow = dogs + `
pet.Slow: {type: query, using: {dog: pet.Dog}, sql: "SELECT id, name FROM @{dog}, pg_advisory_xact_lock(1)", properties: {id: string, name: string}}`
			p := w.start(nil,
				catalog.DatasetConfig{Name: "first", Location: "far", Package: slow},
				catalog.DatasetConfig{Name: "second", Location: "far", Package: dogs,
					Executors: []catalog.ExecutorChoice{{Purposes: []catalog.Purpose{catalog.ForAPI}, Executor: secondExecutor}}},
				catalog.DatasetConfig{Name: w.name, Location: "near", Package: dogs})
			far := string(w.far.DSN)
			insert := func(id string) {
				harness.Exec(t, far, strings.ReplaceAll("INSERT INTO first.pet_dog VALUES ('?1', 1, now(), now()); INSERT INTO second.pet_dog VALUES ('?2', 1, now(), now())", "?", id))
			}
			insert("a")
			pause, err := pgconn.Connect(t.Context(), far)
			must(t, err)
			must(t, pause.Exec(t.Context(), "SELECT pg_advisory_lock(1)").Close())
			done := p.background(p.message(w.name, `{"operation": "PATCH", "target": "pet.Dog", "source": "pet.Slow", "sourceDatasetId": "first"},
				{"operation": "UPSERT", "target": "pet.Dog", "source": "pet.Dog", "sourceDatasetId": "second"}`))
			for len(harness.Query(t, far, "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'")) == 0 {
				time.Sleep(5 * time.Millisecond)
			}
			insert("b")
			must(t, pause.Close(t.Context()))
			<-done
			replica, _ := p.catalog.Dataset(w.name)
			p.wantDogs(replica, map[string]string{"a2": "1"})
		})
	}
}
