package runner_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/storage"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/worker/runner"
)

// BufferedRows lets an intercepted Snowflake export. Postgres has staged its files by then, and is not asked.
func (e intercepted) BufferedRows(ctx context.Context, dataset *catalog.Dataset, entry dialect.Entry, action int, columns []value.Column, orderBy ...int) value.Rows {
	return e.Engine.(dialect.ExportBuffer).BufferedRows(ctx, dataset, entry, action, columns, orderBy...)
}

// exporters is a world whose workers export to one folder, from a dataset on each location.
type exporters struct {
	world
	folder, nearSet, farSet string
}

func exportersIn(w world) exporters { return exporters{w, w.TempDir(), w.name, w.name + "_far"} }

func onEachEngine(t *testing.T, test func(exporters)) {
	t.Parallel()
	t.Run("Postgres", func(t *testing.T) { test(exportersIn(newWorld(t, postgres, postgres))) })
	t.Run("Snowflake", func(t *testing.T) { test(exportersIn(newWorld(t, snowflake, postgres))) })
}

func (e exporters) worker(around intercept) process {
	return e.start(around,
		catalog.DatasetConfig{Name: e.nearSet, Location: "near", Package: dogs},
		catalog.DatasetConfig{Name: e.farSet, Location: "far", Package: dogs})
}

func (e exporters) export(p process, dataset string, overwrite bool) runner.Submission {
	submission := p.message(dataset, fmt.Sprintf(
		`{"operation": "EXPORT", "source": "pet.Dog", "format": "CSV", "locationUri": %q, "exportOptions": {"overwrite": %t}}`, e.folder, overwrite))
	submission.FileAccess = planner.LocalFilesToo
	return submission
}

// files is the whole folder, hidden files too.
func (e exporters) files() (uris []string) {
	for object, err := range storage.New(nil).Scan(e.Context(), e.folder+"/") {
		must(e.T, err)
		uris = append(uris, object.URI)
	}
	return uris
}

func (e exporters) wantOnly(result txn.Result) {
	e.Helper()
	if result.Status != txn.Succeeded {
		e.Fatalf("got %s %v", result.Status, result.Error)
	}
	if got, want := e.files(), result.ActionResults[0].Export.Files; len(want) == 0 || !slices.Equal(got, want) {
		e.Errorf("the folder holds %q, want %q", got, want)
	}
}

func (e exporters) wantRefused(result txn.Result) {
	e.Helper()
	if result.Error == nil || result.Error.Code != txn.ExportExists {
		e.Fatalf("got %s %v, want EXPORT_EXISTS", result.Status, result.Error)
	}
}

type moment int

const (
	beforeCommit moment = iota
	afterCommit
)

// crash delivers an export from the near dataset to a worker that stops for good. It gives the job that the worker had.
func (e exporters) crash(at moment, overwrite bool) (submission runner.Submission, job *dialect.Job) {
	e.Helper()
	ctx, stop := context.WithCancel(e.Context())
	defer stop()
	doomed := e.worker(func(_ context.Context, _ string, jobs []*dialect.Job, apply func() ([]dialect.Entry, error)) ([]dialect.Entry, error) {
		defer stop()
		job = jobs[0]
		if at == afterCommit {
			return apply()
		}
		if e.near.Type == catalog.Postgres {
			var err error
			job.Entry, err = job.Exports.Write(ctx, job.Entry, job.Plan.Steps[0], func(func(*value.Row) error) error { return nil })
			must(e.T, err)
		}
		return nil, context.Canceled
	})
	submission = e.export(doomed, e.nearSet, overwrite)
	if result, err := doomed.Runner.Run(ctx, submission); err == nil || len(e.files()) == 0 {
		e.Fatalf("the worker gave %+v and left %q", result, e.files())
	}
	return submission, job
}

// hold starts an export from the near dataset that stops short of its commit until it is let go, with or without an error.
func (e exporters) hold(overwrite bool) (letGo func(error) txn.Result) {
	reached, verdict := make(chan struct{}), make(chan error)
	p := e.worker(func(_ context.Context, _ string, _ []*dialect.Job, apply func() ([]dialect.Entry, error)) ([]dialect.Entry, error) {
		close(reached)
		if err := <-verdict; err != nil {
			return nil, err
		}
		return apply()
	})
	done := p.background(e.export(p, e.nearSet, overwrite))
	<-reached
	return func(err error) txn.Result {
		verdict <- err
		return <-done
	}
}

// waiting starts an export from the far dataset, and returns once it has found another in its way.
func (e exporters) waiting(p process) <-chan txn.Result {
	submission := e.export(p, e.farSet, false)
	done := p.background(submission)
	p.await(submission, func(state txn.Result) bool {
		return state.Status.Final() || strings.Contains(state.LastError, "is exporting to")
	})
	return done
}

func TestExportWaitsForAnotherWorkersAndIsRefused(t *testing.T) {
	for _, overwrite := range []bool{false, true} {
		t.Run(fmt.Sprint("overwrite=", overwrite), func(t *testing.T) {
			onEachEngine(t, func(e exporters) {
				other, letGo := e.worker(nil), e.hold(overwrite)
				second := e.waiting(other)
				first := letGo(nil)
				e.wantRefused(<-second)
				e.wantOnly(first)
			})
		})
	}
}

func TestExportFollowsAnotherWorkersThatFails(t *testing.T) {
	onEachEngine(t, func(e exporters) {
		other, letGo := e.worker(nil), e.hold(false)
		second := e.waiting(other)
		letGo(txn.Errorf(txn.SQLError, "refused"))
		e.wantOnly(<-second)
	})
}

func TestOverwriteReplacesAnExportUnderWay(t *testing.T) {
	onEachEngine(t, func(e exporters) {
		reached, resume := make(chan struct{}), make(chan struct{})
		reach := sync.OnceFunc(func() { close(reached) })
		other, slow := e.worker(nil), e.worker(func(_ context.Context, _ string, _ []*dialect.Job, apply func() ([]dialect.Entry, error)) ([]dialect.Entry, error) {
			reach()
			<-resume
			return apply()
		})
		first := slow.background(e.export(slow, e.nearSet, false))
		<-reached
		overwrite := other.succeed(e.export(other, e.farSet, true))
		close(resume)
		<-first
		e.wantOnly(overwrite)
	})
}

func TestOfManyExportsAtOnceOneSucceeds(t *testing.T) {
	e := exportersIn(newWorld(t, postgres, postgres))
	workers := []process{e.worker(nil), e.worker(nil), e.worker(nil), e.worker(nil)}
	for range 10 {
		e.folder = t.TempDir()
		var running []<-chan txn.Result
		for i, p := range workers {
			running = append(running, p.background(e.export(p, []string{e.nearSet, e.farSet}[i%2], false)))
		}
		var succeeded []txn.Result
		for _, done := range running {
			if result := <-done; result.Status == txn.Succeeded {
				succeeded = append(succeeded, result)
			} else {
				e.wantRefused(result)
			}
		}
		if len(succeeded) != 1 {
			t.Fatalf("%d exports succeeded", len(succeeded))
		}
		e.wantOnly(succeeded[0])
	}
}

func TestRedeliveriesLeaveOnlyTheCommittedFiles(t *testing.T) {
	for name, at := range map[string]moment{"before the commit": beforeCommit, "after the commit": afterCommit} {
		t.Run(name, func(t *testing.T) {
			onEachEngine(t, func(e exporters) {
				one, other := e.worker(nil), e.worker(nil)
				submission, _ := e.crash(at, false)
				first, second := one.background(submission), other.background(submission)
				results := []txn.Result{<-first, <-second}
				for _, result := range append(results, one.succeed(submission)) {
					e.wantOnly(result)
				}
			})
		})
	}
}

func TestRetryThatFailsRemovesTheEarlierHiddenFiles(t *testing.T) {
	e := exportersIn(newWorld(t, postgres, postgres))
	submission, _ := e.crash(beforeCommit, true)
	p := e.worker(func(context.Context, string, []*dialect.Job, func() ([]dialect.Entry, error)) ([]dialect.Entry, error) {
		return nil, txn.Errorf(txn.SQLError, "refused")
	})
	if result := <-p.background(submission); result.Status != txn.Failed || len(e.files()) > 0 {
		t.Errorf("got %s, and the folder holds %q", result.Status, e.files())
	}
}

func TestFolderOfAnInterruptedExportIsTakenOver(t *testing.T) {
	onEachEngine(t, func(e exporters) {
		p := e.worker(nil)
		interrupted, job := e.crash(beforeCommit, false)
		engine, err := p.Engines.Get(job.Plan.Dataset.Location.Executor)
		must(e.T, err)
		if e.near.Type == catalog.Snowflake {
			// Its marks take a minute to lapse. A report from a later delivery also shows that the claim's has ended.
			state := p.await(interrupted, func(state txn.Result) bool { return state.Status == txn.Running })
			state.StartedAt, state.Attempt = txn.Now(), state.Attempt+1
			_, err = engine.Report(e.Context(), job.Plan.Dataset, []dialect.Heartbeat{{Message: interrupted.Message, State: state}})
			must(e.T, err)
		}
		taker := p.succeed(e.export(p, e.farSet, false))

		// Had the first worker only been paused, it would now go on.
		resumed, err := engine.Apply(e.Context(), job)
		must(e.T, err)
		e.wantRefused(resumed[0].Result)
		e.wantRefused(<-p.background(interrupted))
		e.wantOnly(taker)
	})
}

func TestRedeliveryBehindAWaitingExportDoesNotHoldItUp(t *testing.T) {
	e := exportersIn(newWorld(t, postgres, postgres))
	p := e.worker(nil)
	interrupted, _ := e.crash(beforeCommit, false)
	first := e.waiting(p)
	e.wantRefused(<-p.background(interrupted))
	e.wantOnly(<-first)
}

func TestInterruptedOverwriteIsNotFailed(t *testing.T) {
	e := exportersIn(newWorld(t, postgres, postgres))
	interrupted, _ := e.crash(beforeCommit, true)
	p := e.worker(nil)
	p.succeed(e.export(p, e.farSet, false))
	e.wantOnly(p.succeed(interrupted))
}

func TestFolderOfACommittedExportIsNotTakenOver(t *testing.T) {
	onEachEngine(t, func(e exporters) {
		committed, _ := e.crash(afterCommit, false)
		p := e.worker(nil)
		e.wantRefused(<-p.background(e.export(p, e.farSet, false)))
		e.wantOnly(p.succeed(committed))
	})
}

func TestClaimFromAnotherDatabaseIsNotTakenOver(t *testing.T) {
	e := exportersIn(newWorld(t, postgres, postgres))
	committed, _ := e.crash(afterCommit, false)
	elsewhere := e
	elsewhere.near = postgres(t)
	for _, p := range []process{elsewhere.worker(nil), e.start(nil, catalog.DatasetConfig{Name: e.farSet, Location: "far", Package: dogs})} {
		e.wantRefused(<-p.background(e.export(p, e.farSet, false)))
	}
	e.wantOnly(e.worker(nil).succeed(committed))
}

func TestExportBeforeDeployLeavesNoClaim(t *testing.T) {
	e := exportersIn(newWorld(t, postgres, postgres))
	p := e.worker(nil)
	engine, err := p.Engines.Get(e.near)
	must(t, err)
	dataset, err := p.catalog.Dataset(e.nearSet)
	must(t, err)
	must(t, engine.Drop(t.Context(), dataset))
	if result := <-p.background(e.export(p, e.nearSet, false)); result.Error == nil || result.Error.Code != txn.NotDeployed || len(e.files()) > 0 {
		t.Errorf("got %v, and the folder holds %q", result.Error, e.files())
	}
}

func TestFollowUpWithoutAClaimIsFinished(t *testing.T) {
	onEachEngine(t, func(e exporters) {
		committed, job := e.crash(afterCommit, false)
		p := e.worker(nil)
		engine, err := p.Engines.Get(job.Plan.Dataset.Location.Executor)
		must(e.T, err)
		idState, err := engine.Lookup(e.Context(), job.Plan.Dataset, committed.Request.ID)
		must(e.T, err)

		// Leave the note and the folder as a release without claims does.
		var note map[string][]map[string]any
		must(e.T, json.Unmarshal(idState.Entry.PostCommit, &note))
		delete(note["exports"][0], "claim")
		idState.Entry.PostCommit, err = json.Marshal(note)
		must(e.T, err)
		_, err = engine.Amend(e.Context(), job.Plan.Dataset, *idState.Entry)
		must(e.T, err)
		claims := slices.DeleteFunc(e.files(), func(uri string) bool { return !strings.HasSuffix(uri, "/claim.tmp") })
		must(e.T, storage.New(nil).Remove(e.Context(), claims))

		e.wantOnly(p.succeed(committed))
	})
}
