package planner_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/planner"
)

func TestAGlobThatFindsNothingPointsToInputPattern(t *testing.T) {
	for uri, says := range map[string]string{
		"s3://in/day1/*.csv":              `"locationUri": "s3://in/day1/" and "inputPattern": "^[^/]*\\.csv(/|$)"`,
		"s3://in/day1/a/**/p-?.{csv,tsv}": `"locationUri": "s3://in/day1/a/" and "inputPattern": "^(.*/)?p-[^/]\\.(csv|tsv)(/|$)"`,
		"day[!1-3]/":                      `"locationUri": "." and "inputPattern": "^day[^1-3](/|$)"`,
		"s3://in/day1/[z-a]":              "with inputPattern",
		"s3://in/day1/a":                  "check the path",
	} {
		intent, err := resolve(t, "d", planner.LocalFilesToo, "{operation: UPSERT, target: p.Dog, format: CSV, locationUri: '"+uri+"'}")
		if err == nil {
			_, err = intent.Plan(planner.Facts{})
		}
		wantFailure(t, uri, err, txn.NoInput, says)
	}
}

// FuzzURIs gives a URI from the queue to each kind of action that takes one.
func FuzzURIs(f *testing.F) {
	for _, seed := range []string{
		"s3://in/day1/a.csv", "s3://in/day1/../x", "s3://in/day10", "s3://out/a/", "s3:///", "S3://in/day1", "file:///etc", "dogs.csv", "://",
		"s3://in/day1/**/{a,b}[0-9]?", `postgres://"a""b".c`, "aurora://pg_catalog.pg_user", "snowflake://A.B.C", "postgres://a..b",
	} {
		f.Add(seed)
	}
	loaded := load(f)
	f.Fuzz(func(t *testing.T, uri string) {
		for allowed, action := range map[string]txn.Action{
			"s3://in/":  {Operation: txn.Upsert, Target: "p.Dog", Format: txn.CSV, LocationURI: uri},
			"s3://out/": {Operation: txn.Export, Source: "p.Dog", Format: txn.CSV, LocationURI: uri},
			"":          {Operation: txn.Upsert, Target: "p.Dog", LocationURI: uri},
		} {
			request := txn.Request{Actions: []txn.Action{action}}
			request.Dataset.ID = "d"
			intent, err := planner.Resolve(loaded, request, planner.S3Only)
			switch {
			case err != nil:
			case allowed == "":
				if table := intent.Actions[0].SourceRelation().Table; table.Name == "" || strings.HasPrefix(table.Schema, "pg_") {
					t.Errorf("%q reads the table %v", uri, table)
				}
			case !strings.HasPrefix(uri+"/", allowed) || slices.Contains(strings.Split(uri, "/"), ".."):
				t.Errorf("%s may use %q", action.Operation, uri)
			default:
				_, err = intent.Plan(planner.Facts{})
			}
			if _, isFailure := errors.AsType[*txn.Error](err); err != nil && !isFailure {
				t.Errorf("%q gave %v, which has no code", uri, err)
			}
		}
	})
}
