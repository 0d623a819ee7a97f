//go:build unix

package fault

import (
	"strings"
	"testing"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/test/workertest"
)

func TestFreshnessSurvivesARestartOnSnowflake(t *testing.T) {
	s := newSnowflakeStack(t, workertest.Options{})
	s.Config.Triggers = []catalog.Trigger{{Name: "files", Bucket: s.Bucket, Prefix: "files/", Dataset: "shop",
		Actions: []txn.Action{{Operation: txn.InsertRecord, Target: "p.Log", Format: txn.JSON}}}}
	s.Deploy(workertest.Schemas)
	s.Put(s.Bucket, "files/1.json", `{"note":"kept"}`)
	first := s.Start(nil)
	equal(t, "status", s.Result().Status, txn.Succeeded)
	first.Stop()

	second := s.Start(nil)
	s.Await("the gauges of the dataset, the table and the trigger", func() bool {
		return strings.Count(second.Scrape(), "_last_success_timestamp_seconds{") == 3
	})
}
