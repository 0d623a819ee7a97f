package api

import (
	"errors"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/txn"
)

// Codes of the API's own, which no transaction ends with.
const (
	unauthorized txn.Code = "UNAUTHORIZED"
	notFound     txn.Code = "NOT_FOUND"
	unavailable  txn.Code = "UNAVAILABLE"
)

var errBusy = txn.Errorf(unavailable, "This worker is sending another list of rejects: try again")

type refusal struct {
	Error *txn.Error `json:"error"`
}

func writeHeader(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
}

func reply(w http.ResponseWriter, status int, body any) {
	writeHeader(w, status)
	_ = json.MarshalWrite(w, body, txn.EvenTimes, jsontext.AllowInvalidUTF8(true)) // fails only if the caller has gone
}

func (a *API) refuse(w http.ResponseWriter, r *http.Request, err error) {
	failure, permanent := errors.AsType[*txn.Error](err)
	status := http.StatusBadRequest
	switch {
	case !permanent:
		a.Log.Warn("an API call failed", "route", r.Pattern, "error", err)
		w.Header().Set("Retry-After", "5")
		status, failure = http.StatusServiceUnavailable, txn.Errorf(unavailable, "The queue or the database is out of reach: try again, with the same id")
	case failure.Code == unavailable:
		w.Header().Set("Retry-After", "5")
		status = http.StatusServiceUnavailable
	case failure.Code == unauthorized:
		status = http.StatusUnauthorized
	case failure.Code == txn.IDConflict:
		status = http.StatusConflict
	case failure.Code == notFound, failure.Code == txn.DatasetNotFound && r.PathValue("dataset") != "":
		status = http.StatusNotFound
	}
	reply(w, status, refusal{failure})
}

func unreadable(err error) error {
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return txn.Errorf(txn.LimitExceeded, "The request has more than %d bytes, which no queue takes: put the rows in a file on S3", queue.MaxBytes)
	}
	return txn.Errorf(txn.InvalidRequest, "The request's body did not arrive whole")
}
