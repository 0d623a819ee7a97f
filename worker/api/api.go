// Package api is the HTTP way in: send a transaction, poll it, cancel it, list its rejects. openapi.yaml describes it.
package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/control"
	"github.com/depot/depot/worker/runner"
)

const (
	// Timeout bounds the work for one call.
	Timeout = 20 * time.Second

	defaultLimit = 20
	maxLimit     = 1000
)

// API answers the calls.
type API struct {
	Catalog *catalog.Catalog
	Runner  *runner.Runner
	Sender  *control.Sender
	Log     *slog.Logger

	// streams has a token for each stream that is being sent.
	streams chan struct{}
}

type route struct {
	pattern string
	// status is the one for success.
	status int
	answer func(*http.Request) (body any, err error)
}

func (a *API) routes() []route {
	return []route{
		{"POST /v1/transactions", http.StatusAccepted, a.create},
		{"GET /v1/transactions", http.StatusOK, a.list},
		{"GET /v1/tables", http.StatusOK, a.tables},
		{"GET /v1/datasets/{dataset}/tables", http.StatusOK, a.tables},
		{"GET /v1/datasets/{dataset}/transactions", http.StatusOK, a.list},
		{"GET /v1/datasets/{dataset}/transactions/{id}", http.StatusOK, a.get},
		{"GET /v1/datasets/{dataset}/transactions/{id}/rejects", http.StatusOK, a.rejects},
		{"DELETE /v1/datasets/{dataset}/transactions/{id}", http.StatusAccepted, a.cancel},
	}
}

// Handler serves the API to callers that have the config's token.
func (a *API) Handler() http.Handler {
	a.streams = make(chan struct{}, streamsAtOnce)
	mux := http.NewServeMux()
	for _, route := range a.routes() {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(r.Context(), Timeout)
			defer cancel()
			body, err := route.answer(r.WithContext(ctx))
			if err != nil {
				a.refuse(w, r, err)
			} else if long, ok := body.(stream); ok {
				a.send(w, r, route.status, long)
			} else {
				reply(w, route.status, body)
			}
		})
	}
	return a.authorized(http.MaxBytesHandler(mux, queue.MaxBytes))
}

func (a *API) authorized(next http.Handler) http.Handler {
	// Digests are compared, so that the time taken does not tell the token's length either.
	want := sha256.Sum256([]byte(a.Catalog.API.Token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(token))
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			a.refuse(w, r, txn.Errorf(unauthorized, "Send the API's token, as Authorization: Bearer TOKEN"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (a *API) create(r *http.Request) (any, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, unreadable(err)
	}
	request, err := a.Sender.Prepare(body)
	if err != nil {
		return nil, err
	}
	if err := a.Sender.CheckID(r.Context(), request); err != nil {
		return nil, err
	}
	return a.Sender.Send(r.Context(), request, "")
}

func (a *API) get(r *http.Request) (any, error) {
	result, known, err := control.New(a.Runner).Status(r.Context(), r.PathValue("dataset"), r.PathValue("id"))
	if err == nil && !known {
		err = unknownID(r)
	}
	return result, err
}

func (a *API) rejects(r *http.Request) (any, error) {
	rejects, known, err := control.New(a.Runner).Rejects(r.Context(), r.PathValue("dataset"), r.PathValue("id"))
	if err == nil && !known {
		err = unknownID(r)
	}
	return stream(func(ctx context.Context, w io.Writer) error { return rejects.WriteJSON(ctx, w) }), err
}

func unknownID(r *http.Request) error {
	return txn.Errorf(notFound, "The dataset has no transaction %s", txn.Quote(r.PathValue("id")))
}

func (a *API) cancel(r *http.Request) (any, error) {
	if err := control.New(a.Runner).Cancel(r.Context(), r.PathValue("dataset"), r.PathValue("id")); err != nil {
		return nil, err
	}
	return a.get(r)
}

type transactions struct {
	Transactions []txn.Result `json:"transactions"`
}

// list serves one dataset or, with none in the path, all. It gives no partial answer, which could pass for a whole one.
func (a *API) list(r *http.Request) (any, error) {
	query := r.URL.Query()
	filter, err := control.ParseFilter(query.Get("status"), query.Get("since"))
	if err != nil {
		return nil, err
	}
	filter.Dataset, filter.Target, filter.File, filter.Limit = r.PathValue("dataset"), query.Get("target"), query.Get("file"), defaultLimit
	if text := query.Get("limit"); text != "" {
		filter.Limit, err = strconv.Atoi(text)
		if err != nil || filter.Limit < 1 || filter.Limit > maxLimit {
			return nil, txn.Errorf(txn.InvalidRequest, "The limit must be a number from 1 to %d", maxLimit)
		}
	}
	if err := control.New(a.Runner).CheckNames(filter.Dataset, filter.Target); err != nil {
		return nil, err
	}
	results, err := control.New(a.Runner).Recent(r.Context(), filter)
	return transactions{results}, err
}

type tables struct {
	Tables []control.Table `json:"tables"`
}

func (a *API) tables(r *http.Request) (any, error) {
	found, err := control.New(a.Runner).Tables(r.Context(), r.PathValue("dataset"))
	return tables{found}, err
}
