// Package snowflake runs plans on Snowflake, each as one Snowflake Scripting block.
//
// Snowflake enforces no keys, so a dataset's writers run one at a time, by locking the gate table: see gate.go. Every attempt has a
// session of its own, which takes its temporary tables and any open transaction with it when it ends.
package snowflake

import (
	"context"
	"sync"
	"time"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
)

const (
	// briefTimeout bounds work that reads few rows. It leaves time for a warehouse to resume.
	briefTimeout = 2 * time.Minute
	// idleSessions is how many sessions are kept for each database.
	idleSessions = 4
	// batchSteps keeps a batch's block well under the 1 MB that Snowflake advises for a statement.
	batchSteps = 50
	// reportEvery spaces the polls for cancellation. Each is a query on the warehouse.
	reportEvery = 5 * time.Second
	// awakeFor is how soon after a block maintenance may follow it.
	awakeFor = 5 * time.Second
)

// Engine is one user, role and warehouse on one account.
type Engine struct {
	config gosnowflake.Config
	// inlineBytes is about the largest input that is bound. That saves the four round trips of an upload.
	inlineBytes int

	mu sync.Mutex
	// idle holds sessions that have no state, by their current database. It is nil after Close.
	idle map[string][]*session
	// used is when each dataset's last block ended.
	used map[*catalog.Dataset]time.Time
}

var (
	_ dialect.Engine       = (*Engine)(nil)
	_ dialect.ExportBuffer = (*Engine)(nil)
	_ dialect.Snapshotter  = (*Engine)(nil)
)

// New makes an engine. It does not connect.
func New(executor *catalog.Executor) (*Engine, error) {
	quietDriver()
	config, err := configure(executor)
	if err != nil {
		return nil, err
	}
	return &Engine{config: *config, inlineBytes: bindBytes, idle: map[string][]*session{}, used: map[*catalog.Dataset]time.Time{}}, nil
}

// Check implements dialect.Migrator.
func (e *Engine) Check(ctx context.Context, dataset *catalog.Dataset) error {
	if dataset == nil {
		return classify(e.borrow(ctx, "", func(ctx context.Context, s *session) error {
			// SELECT 1 would pass without a warehouse.
			warehouse, err := s.text(ctx, "SELECT CURRENT_WAREHOUSE()")
			if err == nil && warehouse == "" {
				return errNoWarehouse
			}
			return err
		}))
	}
	rows, err := e.briefly(ctx, dataset, selectDeploymentEnding(dataset))
	if err != nil {
		return err
	} else if len(rows) == 0 {
		return dialect.NotDeployed(dataset)
	}
	return ending(rows[0][0]).refusal(dataset)
}

// Version implements dialect.Inspector.
func (e *Engine) Version(ctx context.Context) (version string, err error) {
	err = e.borrow(ctx, "", func(ctx context.Context, s *session) error {
		version, err = s.text(ctx, "SELECT CURRENT_VERSION()")
		return err
	})
	return "Snowflake " + version, classify(err)
}

// briefly runs a statement on a dataset's own tables.
func (e *Engine) briefly(ctx context.Context, dataset *catalog.Dataset, sql string) (rows [][]string, err error) {
	err = e.borrow(ctx, dataset.SQLName, func(ctx context.Context, s *session) error {
		rows, err = s.texts(ctx, sql)
		return err
	})
	return rows, ownTableError(dataset, err)
}

// Capabilities implements dialect.Engine.
func (e *Engine) Capabilities() dialect.Capabilities {
	batch := dialect.BatchLimits{Steps: batchSteps, EqualTags: true, InlineOnly: true}
	return dialect.Capabilities{GroupCommit: true, Batch: batch, LocksDataset: true, PruneEvery: time.Hour, ReportEvery: reportEvery}
}

// IsAwake implements dialect.Engine.
func (e *Engine) IsAwake(dataset *catalog.Dataset) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return time.Since(e.used[dataset]) < awakeFor
}

func (e *Engine) noteUse(dataset *catalog.Dataset) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.used[dataset] = time.Now()
}

// Close ends the sessions.
func (e *Engine) Close() {
	e.mu.Lock()
	idle := e.idle
	e.idle = nil
	e.mu.Unlock()
	var closing sync.WaitGroup
	for _, sessions := range idle {
		for _, s := range sessions {
			closing.Go(s.close)
		}
	}
	closing.Wait()
}
