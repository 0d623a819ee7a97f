package snowflake_test

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/test/snowflaketest"
)

// asSecondary is with, for a dataset that is a composite location's secondary. Nothing connects to the primary.
func (f fixture) asSecondary(schemas string) *fixture {
	f.Helper()
	path := filepath.Join(f.TempDir(), "package.yaml")
	f.must(os.WriteFile(path, []byte(schemas), 0o600))
	composite, err := catalog.New(catalog.Config{
		Executors: map[string]*catalog.Executor{"main": f.executor, "unused": {Type: catalog.Postgres, DSN: "unused"}},
		Locations: map[string]catalog.LocationConfig{
			"front": {Type: catalog.Postgres, Executor: "unused"},
			"back":  {Type: catalog.Snowflake, Executor: "main"},
			"both":  {Type: catalog.Composite, Primary: "front", Secondary: "back"},
		},
		Datasets: []catalog.DatasetConfig{{Name: f.dataset.Name, Location: "both", Package: path}},
	}, f.folder)
	f.must(err)
	f.dataset = composite.Datasets[0].Secondary
	return &f
}

func TestSecondaryFillsANewRequiredPropertyAsThePrimaryDoes(t *testing.T) {
	const before = "p.A: {properties: {name: string}}"
	old := named(t, snowflaketest.Executor(t), "T"+rand.Text()[:12], before).asSecondary(before)
	t.Cleanup(func() { old.must(old.engine.Drop(context.WithoutCancel(t.Context()), old.dataset)) })
	old.deploy()
	old.sql("INSERT INTO P.A (ID, VERSION, CREATED, UPDATED, NAME) SELECT 'a', 1, SYSDATE(), SYSDATE(), 'Rex'")

	f := old.asSecondary("p.A: {properties: {name: string, state: {type: string!, default: new}}}")
	f.deploy()
	f.wantRows("SELECT NAME, STATE FROM P.A", "Rex|new")

	f.sql("ALTER TABLE P.A ADD COLUMN KIND VARCHAR") // as a deploy that was killed leaves it
	f = f.asSecondary("p.A: {properties: {name: string, state: {type: string!, default: new}, kind: {type: string!, default: dog}}}")
	f.deploy()
	f.wantRows("SELECT STATE, KIND FROM P.A", "new|dog")
}
