package metrics

import (
	"fmt"
	"strings"
	"testing"

	"github.com/depot/depot/internal/catalog"
)

func TestAnUnusedDatasetHasOnlyTheSeriesOfAlerts(t *testing.T) {
	const datasets, tables = 200, 5
	c := &catalog.Catalog{}
	for i := range datasets {
		dataset := &catalog.Dataset{Name: fmt.Sprint("d", i)}
		for j := range tables {
			dataset.Schemas = append(dataset.Schemas, &catalog.Schema{Name: fmt.Sprint("p.T", j), Bound: true})
		}
		c.Datasets = append(c.Datasets, dataset)
	}
	_, text := get(New(c, "").Handler(nil), "/metrics")
	t.Logf("%d lines", strings.Count(text, "\n"))
	// SUCCEEDED, FAILED, and each table's rejected rows.
	if got, want := strings.Count(text, `dataset="d`), datasets*(2+tables); got != want {
		t.Errorf("got %d series with a dataset, want %d", got, want)
	}
}
