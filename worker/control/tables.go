package control

import (
	"context"
	"slices"
	"time"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/catalog"
)

// Table says how fresh one is. A load that changed nothing counts, and a procedure's writes do not.
type Table struct {
	Dataset string `json:"dataset"`
	Target  string `json:"target"`
	// LastSuccess and Transaction are left out if no load is on record.
	LastSuccess time.Time `json:"lastSuccess,omitzero"`
	Transaction string    `json:"transaction,omitzero"`
}

// Tables lists those of one dataset or, if ref is empty, of all. Its error is as Recent's.
func (c Control) Tables(ctx context.Context, ref string) ([]Table, error) {
	return inDatasets(c, ref, func(dataset *catalog.Dataset, engine dialect.Engine) (tables []Table, err error) {
		loads, err := engine.LastLoads(ctx, dataset)
		if err != nil {
			return nil, err
		}
		for _, schema := range dataset.Schemas {
			if !schema.HasTable() {
				continue
			}
			table := Table{Dataset: dataset.Name, Target: schema.Name}
			if i := slices.IndexFunc(loads, func(load dialect.Load) bool { return load.Target == schema.Name }); i >= 0 {
				table.LastSuccess, table.Transaction = loads[i].At, loads[i].Transaction
			}
			tables = append(tables, table)
		}
		return tables, nil
	})
}
