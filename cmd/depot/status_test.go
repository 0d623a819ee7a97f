package main

import (
	"testing"

	"github.com/depot/depot/internal/txn"
)

func TestAListedTransactionShowsTheFileAskedForAndTheLine(t *testing.T) {
	result := txn.Result{
		Dataset: txn.DatasetName{Name: "shop"}, Targets: []string{"Item"}, Files: []string{"s3://b/out/", "s3://b/in/1.csv"},
		Error: &txn.Error{Code: txn.InvalidValue, Message: "bad", Line: 4},
	}
	for _, c := range []struct{ got, want string }{
		{subjects(result, "/in/"), "shop: Item\ns3://b/in/1.csv\nand 1 more"},
		{subjects(result, ""), "shop: Item\ns3://b/out/\nand 1 more"},
		{subjects(txn.Result{Dataset: result.Dataset}, ""), "shop"},
		{detail(result), "INVALID_VALUE, line 4: bad"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
