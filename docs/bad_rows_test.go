package docs_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

func TestBadRowsLoadAsShown(t *testing.T) {
	page, folder := read("guides/vendor-files.md"), t.TempDir()
	blocks := fence.FindAllStringSubmatch(page, -1)
	r := runnerOf(t, catalogOf(t, write(t, filepath.Join(folder, "shop.yaml"), blocks[0][3]), harness.Postgres(t)), folder)
	must(control.New(r).Deploy(t.Context(), dialect.DeployOptions{}))
	request := must(txn.Parse([]byte(blocks[2][3])))
	request.IncludeActionResults = true
	request.Actions[0].LocationURI = write(t, filepath.Join(folder, "prices.csv"), blocks[1][3])
	for _, request.DryRun = range []bool{true, false} {
		result := must(r.Run(t.Context(), runner.Submission{Request: request, Message: fmt.Sprint(request.DryRun), FileAccess: planner.LocalFilesToo, Local: true}))
		if result.Error != nil {
			t.Fatal(result.Error)
		}
		counts := result.ActionResults[0].Counts
		if said := fmt.Sprintf("# inserted %d, rejected %d\n", counts.Inserted, counts.Rejected); !strings.Contains(page, said) {
			t.Errorf("the page does not say %s", said)
		}
	}
}
