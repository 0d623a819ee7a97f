package docs_test

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/test/harness"
	"github.com/depot/depot/worker/control"
)

// fileCaption ends the text before a block that is a file.
var fileCaption = regexp.MustCompile("`(\\S+)`:\n\n$")

func TestGuidesDoAsShown(t *testing.T) {
	for _, name := range []string{"guides/events.md", "guides/incremental.md", "guides/undo-and-erasure.md"} {
		t.Run(name, func(t *testing.T) {
			page, folder := read(name), t.TempDir()
			t.Chdir(folder)
			blocks, texts := fence.FindAllStringSubmatch(page, -1), fence.Split(page, -1)
			e := example{T: t, dsn: harness.Postgres(t), buckets: t.TempDir()}
			c := catalogOf(t, write(t, filepath.Join(folder, "shop.yaml"), blocks[0][3]), e.dsn)
			e.dataset, e.runner = c.Datasets[0], runnerOf(t, c, e.buckets)
			must(control.New(e.runner).Deploy(t.Context(), dialect.DeployOptions{}))
			for i, block := range blocks {
				if file := fileCaption.FindStringSubmatch(texts[i]); file != nil && block[1] == "csv" {
					write(t, file[1], block[3])
				} else if block[2] == "request" {
					e.followRequest(block[3], texts[i+1])
				}
			}
		})
	}
}

// followRequest runs a request, and checks the counts and the table that the text after it shows, if any.
func (e example) followRequest(request, after string) {
	result := e.runRequest(request)
	if table := captioned.FindStringSubmatch(after); table != nil {
		e.checkCounts(result, after)
		e.check(table[1], table[3])
	}
}
