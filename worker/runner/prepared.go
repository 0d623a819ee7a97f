package runner

import (
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// These bound the memory of preparedRequests.
const (
	maxPrepared      = 256
	maxPreparedBytes = 4 << 10
)

// prepared is what requests have in common if they are one write that differs only in its inline rows.
// For a few rows, making these would be most of the work.
type prepared struct {
	intent        *planner.Intent
	plan          *planner.Plan
	fingerprinter txn.Fingerprinter
	// readers has idle *format.InlineReaders for the plan's input.
	readers sync.Pool
}

// preparedRequests is a cache. It also remembers, as nil, the requests that cannot be prepared.
type preparedRequests struct {
	mutex sync.Mutex
	byKey map[preparedKey]*prepared
}

// preparedKey has the JSON of the action, with no rows.
type preparedKey struct{ dataset, action string }

// prepare gives nil for a request that has to be planned by itself.
func (r *Runner) prepare(request txn.Request) *prepared {
	if len(request.Actions) != 1 || request.Actions[0].Data.Kind() != '[' || request.DryRun {
		return nil
	}
	action := request.Actions[0]
	action.Data = jsontext.Value("[]")
	text, err := json.Marshal(&action, json.Deterministic(true))
	if err != nil || len(request.Dataset.ID)+len(text) > maxPreparedBytes {
		return nil
	}
	key, cache := preparedKey{request.Dataset.ID, string(text)}, &r.prepared
	cache.mutex.Lock()
	defer cache.mutex.Unlock()
	p, found := cache.byKey[key]
	if !found {
		if cache.byKey == nil || len(cache.byKey) == maxPrepared {
			cache.byKey = map[preparedKey]*prepared{}
		}
		p = r.newPrepared(txn.Request{Dataset: request.Dataset, Actions: []txn.Action{action}})
		cache.byKey[key] = p
	}
	return p
}

// newPrepared gives nil if the request has an error, or its plan depends on the database.
func (r *Runner) newPrepared(request txn.Request) *prepared {
	intent, err := r.intentOf(request, planner.S3Only)
	if err != nil || len(intent.RelationsToDescribe(nil)) > 0 {
		return nil
	}
	plan, err := intent.Plan(planner.Facts{})
	if err != nil || len(plan.Steps) != 1 || plan.Steps[0].Write == nil {
		return nil
	}
	fingerprinter, err := txn.NewFingerprinter(request.Actions[0])
	if err != nil {
		return nil
	}
	return &prepared{intent: intent, plan: plan, fingerprinter: fingerprinter}
}

// read reads an input's inline rows. p may be nil.
func (p *prepared) read(input *planner.Input, yield func(*value.Row) error) (drift binding.Drift, err error) {
	if p == nil {
		return format.ReadInline(specOf(input), input.Data, yield)
	}
	reader, isIdle := p.readers.Get().(*format.InlineReader)
	if !isIdle {
		if reader, err = format.NewInlineReader(specOf(input)); err != nil {
			return drift, err
		}
	}
	if drift, err = reader.Read(input.Data, yield); err == nil {
		p.readers.Put(reader)
	}
	return drift, err
}
