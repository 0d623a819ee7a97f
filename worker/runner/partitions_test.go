package runner_test

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

// exported is the folder of each file below s3://files/out, hidden ones too.
func (p process) exported() (folders []string) {
	for object, err := range p.Store.Scan(p.Context(), "s3://files/out/") {
		must(p.T, err)
		folders = append(folders, path.Dir(strings.TrimPrefix(object.URI, "s3://files/out/")))
	}
	return folders
}

func TestEachPartitionGetsOneFileFromEitherLocation(t *testing.T) {
	inEachDirection(t, func(w world) {
		p := w.start(nil,
			catalog.DatasetConfig{Name: w.name + "_far", Location: "far", Package: dogs},
			catalog.DatasetConfig{Name: w.name, Location: "near", Package: dogs})
		var rows, want []string
		for i := range 40 {
			name := []string{`"rex"`, `"a/b"`, "null", `".."`, `"rex "`}[i%5]
			rows = append(rows, fmt.Sprintf(`{"id": %d, "name": %s, "born": "2020-01-0%dT03:04:05Z"}`, i, name, 1+i%2))
		}
		for _, name := range []string{"..", "__HIVE_DEFAULT_PARTITION__", "a%2Fb", "rex ", "rex"} {
			want = append(want, "name="+name+"/born=2020-01-01 03%3A04%3A05", "name="+name+"/born=2020-01-02 03%3A04%3A05")
		}
		for _, source := range []string{w.name, w.name + "_far"} {
			p.succeed(p.message(source, write(txn.Upsert, strings.Join(rows, ","))))
			result := p.succeed(p.message(w.name, fmt.Sprintf(`{"operation": "EXPORT", "source": "pet.Dog", "sourceDatasetId": %q, "format": "JSON",
				"locationUri": "s3://files/out", "exportOptions": {"overwrite": true, "partitionColumns": ["name", "born"]}}`, source)))
			if rows := result.ActionResults[0].Export.Rows; rows != 40 || !slices.Equal(p.exported(), want) {
				w.Errorf("%d rows from %s are in %q", rows, source, p.exported())
			}
		}
	})
}

func TestRefusedPartitionsUndoTheTransaction(t *testing.T) {
	for engine, executor := range map[string]func(*testing.T) *catalog.Executor{"Postgres": postgres, "Snowflake": snowflake} {
		t.Run(engine, func(t *testing.T) {
			w := newWorld(t, executor, executor)
			p := w.start(nil, catalog.DatasetConfig{Name: w.name, Location: "near", Package: dogs})
			const export = `, {"operation": "EXPORT", "source": "pet.Dog", "format": "CSV", "locationUri": "s3://files/out", "exportOptions": {"partitionColumns": ["name"]}}`
			named := func(name string) string {
				return fmt.Sprintf(`{"id": %q, "name": %q}`, "_"+name[:min(5, len(name))], name)
			}
			tooMany := []string{`{"id": "null"}`}
			for i := range txn.MaxPartitions {
				tooMany = append(tooMany, named(fmt.Sprint(i)))
			}
			longest := strings.Repeat(`\]^%`, 20) + "\t" + "éééa" // 250 bytes once encoded
			for rows, want := range map[string]txn.Code{
				named(""): txn.InvalidValue, named("__HIVE_DEFAULT_PARTITION__"): txn.InvalidValue, named(longest + "a"): txn.InvalidValue,
				strings.Join(tooMany, ","): txn.LimitExceeded,
			} {
				failure := (<-p.background(p.message(w.name, write(txn.Upsert, rows)+export))).Error
				if failure == nil || failure.Code != want || !strings.Contains(failure.Message, "partition") {
					t.Errorf("%.60s gave %v, want %s", rows, failure, want)
				}
			}
			if stored := p.dogs(p.catalog.Datasets[0]); len(stored)+len(p.exported()) > 0 {
				t.Errorf("there are the dogs %.10q and files in %.10q", slices.Collect(maps.Keys(stored)), p.exported())
			}
			p.succeed(p.message(w.name, write(txn.Upsert, named(longest))+export))
		})
	}
}

func TestAPartitionedExportLoadsBackUnchanged(t *testing.T) {
	w := newWorld(t, postgres, postgres)
	p := w.start(nil, catalog.DatasetConfig{Name: w.name, Location: "near", Package: dogs})
	rows := []string{`{"id": "nulls"}`, `{"id": "exact", "price": "123456789012345678.123456", "born": "2020-01-02T03:04:05.678901Z"}`}
	for i, name := range []string{"..", "_x", ".x", "a/b=c", " a+b ", "NULL", "%2F", "é\n", `"q"`} {
		rows = append(rows, fmt.Sprintf(`{"id": %d, "name": %q, "price": 1.234}`, i, name))
	}
	p.succeed(p.message(w.name, write(txn.Upsert, strings.Join(rows, ","))))
	for _, format := range []txn.Format{txn.JSON, txn.CSV, txn.Parquet} {
		files := fmt.Sprintf(`"format": %q, "locationUri": "s3://files/out"`, format)
		p.succeed(p.message(w.name, `{"operation": "EXPORT", "source": "pet.Dog", `+files+
			`, "exportOptions": {"overwrite": true, "partitionColumns": ["name", "price", "born"]}}`))
		loaded := p.succeed(p.message(w.name, `{"operation": "UPSERT", "target": "pet.Dog", `+files+"}"))
		if got := *loaded.ActionResults[0].Counts; got != (txn.Counts{Unchanged: int64(len(rows))}) {
			t.Errorf("%s loads back as %+v", format, got)
		}
	}
}
