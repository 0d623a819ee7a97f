package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// Filter picks transactions. Any field but Limit may be left out.
type Filter struct {
	Dataset string
	Status  txn.Status
	Since   time.Time
	Target  string
	// File is any part of a file's URI.
	File  string
	Limit int
}

// ParseFilter reads a status, in any case, and a time that is a duration before now or else a date or an RFC 3339 time. Either may be empty.
func ParseFilter(status, since string) (filter Filter, err error) {
	if status != "" {
		if err := txn.OneOf(&filter.Status, status, txn.Statuses); err != nil {
			return filter, txn.Errorf(txn.InvalidRequest, "The status %v", err)
		}
	}
	if ago, err := time.ParseDuration(since); err == nil && ago >= 0 {
		filter.Since = time.Now().Add(-ago)
	} else if at, err := time.Parse(time.RFC3339, since); err == nil {
		filter.Since = at
	} else if day, err := time.Parse(time.DateOnly, since); err == nil {
		filter.Since = day
	} else if since != "" {
		return filter, txn.Errorf(txn.InvalidRequest, "since is a duration such as 24h, a date, or a time such as 2026-01-02T15:04:05Z, and %s is none of them", txn.Quote(since))
	}
	return filter, nil
}

// CheckNames keeps a mistyped name from passing for "nothing has failed". Either may be empty.
func (c Control) CheckNames(ref, target string) error {
	datasets := c.runner.Catalog.Datasets
	if ref != "" {
		dataset, _, err := c.open(ref)
		if err != nil {
			return err
		}
		datasets = []*catalog.Dataset{dataset}
	}
	var names []string
	for _, dataset := range datasets {
		names = append(names, dataset.SchemaNames()...)
	}
	if target != "" && !slices.Contains(names, target) {
		return txn.Errorf(txn.InvalidRequest, "There is no schema %s%s", txn.Quote(target), txn.Suggest(target, names))
	}
	return nil
}

// Recent lists the transactions that the filter picks, the latest first, with all that is stored of them.
// If some datasets cannot be read, it gives those of the others, and an error that names them.
func (c Control) Recent(ctx context.Context, filter Filter) ([]txn.Result, error) {
	results, err := inDatasets(c, filter.Dataset, func(dataset *catalog.Dataset, engine dialect.Engine) ([]txn.Result, error) {
		return search(ctx, dataset, engine, filter)
	})
	now := time.Now()
	slices.SortStableFunc(results, func(a, b txn.Result) int { return cmp.Or(b.FinishedAt, now).Compare(cmp.Or(a.FinishedAt, now)) })
	return results[:min(len(results), filter.Limit)], err
}

// Find looks for an id in one dataset or, if ref is empty, in all. Its results and its error are as Recent's.
func (c Control) Find(ctx context.Context, ref, id string) ([]txn.Result, error) {
	return inDatasets(c, ref, func(dataset *catalog.Dataset, engine dialect.Engine) ([]txn.Result, error) {
		if !txn.ValidID(id) {
			return nil, nil
		}
		state, err := engine.Lookup(ctx, dataset, id)
		return described(dataset, []dialect.IDState{state}), err
	})
}

// inDatasets asks one dataset or, if ref is empty, all at once. Among all, one that is not deployed has nothing to say.
func inDatasets[T any](c Control, ref string, ask func(*catalog.Dataset, dialect.Engine) ([]T, error)) ([]T, error) {
	if ref != "" {
		dataset, engine, err := c.open(ref)
		if err != nil {
			return nil, err
		}
		return ask(dataset, engine)
	}
	const atOnce = 8
	datasets := c.runner.Catalog.Datasets
	answers, failures := make([][]T, len(datasets)), make([]error, len(datasets))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, dataset := range datasets {
		group.Go(func() error {
			engine, err := c.runner.Engines.Any(dataset)
			if err == nil {
				answers[i], err = ask(dataset, engine)
			}
			if err != nil && (!txn.HasCode(err, txn.NotDeployed) || len(datasets) == 1) {
				failures[i] = fmt.Errorf("dataset %s: %w", dataset.Name, err)
			}
			return nil
		})
	}
	_ = group.Wait() // The errors are in failures.
	return slices.Concat(answers...), errors.Join(failures...)
}

// search asks for more and more, until the filter has left enough or there are no more.
func search(ctx context.Context, dataset *catalog.Dataset, engine dialect.Engine, filter Filter) ([]txn.Result, error) {
	query := dialect.RecentQuery{Limit: filter.Limit, Status: filter.Status, Since: filter.Since}
	if filter.Target != "" {
		query.Texts = append(query.Texts, quoted(filter.Target))
	}
	if file := quoted(filter.File); filter.File != "" {
		query.Texts = append(query.Texts, file[1:len(file)-1])
	}
	const mostAsked = 20_000
	for ; ; query.Limit *= 8 {
		states, err := engine.Recent(ctx, dataset, query)
		results := slices.DeleteFunc(described(dataset, states), func(r txn.Result) bool { return !filter.picks(r) })
		if err != nil || len(results) >= filter.Limit || len(states) < query.Limit || query.Limit > mostAsked {
			return results, err
		}
	}
}

func quoted(text string) string {
	out, _ := jsontext.AppendQuote(nil, text) // Bad bytes become U+FFFD.
	return string(out)
}

// described completes the targets and the files from the outcome, which is all that the first release stored.
func described(dataset *catalog.Dataset, states []dialect.IDState) (results []txn.Result) {
	for _, state := range states {
		result, known := state.Detailed()
		if !known {
			continue
		}
		result.Dataset, result.Targets = dataset.Names(), slices.Concat(result.Targets, result.Written())
		slices.Sort(result.Targets)
		result.Targets = slices.Compact(result.Targets)
		if e := result.Error; e != nil && e.File != "" && !slices.Contains(result.Files, e.File) {
			result.Files = append([]string{e.File}, result.Files...)
		}
		results = append(results, result)
	}
	return results
}

func (f Filter) picks(r txn.Result) bool {
	return (f.Status == "" || r.Status == f.Status) && (f.Target == "" || slices.Contains(r.Targets, f.Target)) &&
		(f.File == "" || slices.ContainsFunc(r.Files, func(uri string) bool { return strings.Contains(uri, f.File) })) &&
		(r.FinishedAt.IsZero() || !r.FinishedAt.Before(f.Since))
}
