package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"
)

const knownCount, pageSize = 1_000_000, 1000

// knownObjects exist only in a listing and in the record.
type knownObjects struct{ uploaded time.Time }

// fill leaves statistics that know only another trigger's uploads, as when a trigger is added beside an older one.
func (k knownObjects) fill(dataset string) string {
	insert := func(feed string, count int) string {
		return fmt.Sprintf(`INSERT INTO %s._depot_uploads
			SELECT %s, convert_to('files/known/' || lpad(n::text, 7, '0') || '.csv', 'UTF8'), lpad(n::text, 32, '0'), '', 100, at, '', at, 'known', 'SUCCEEDED'
			FROM generate_series(0, %d) AS n, to_timestamp(%d) AS at;`,
			dataset, feed, count-1, k.uploaded.Unix())
	}
	return fmt.Sprintf("ALTER TABLE %s._depot_uploads SET (autovacuum_enabled = off); %s ANALYZE %[1]s._depot_uploads; %[3]s",
		dataset, insert("'older'", 2000), insert("'files/' || left(encode(sha256('uploads'), 'hex'), 8)", knownCount))
}

func (k knownObjects) writePage(to http.ResponseWriter, page int) (isLast bool) {
	w := bufio.NewWriter(to)
	defer w.Flush()
	isLast = (page+1)*pageSize == knownCount
	fmt.Fprintf(w, "<ListBucketResult><IsTruncated>%t</IsTruncated>", !isLast)
	if !isLast {
		fmt.Fprintf(w, "<NextContinuationToken>%d</NextContinuationToken>", page+1)
	}
	at := k.uploaded.UTC().Format(time.RFC3339)
	for n := page * pageSize; n < (page+1)*pageSize; n++ {
		fmt.Fprintf(w, `<Contents><Key>files/known/%07d.csv</Key><LastModified>%s</LastModified><ETag>"%032[1]d"</ETag><Size>100</Size></Contents>`, n, at)
	}
	fmt.Fprint(w, "</ListBucketResult>")
	return isLast
}

// reconcile times a worker's first listing, which asks the record about every object, and its second, which need not.
func (b *bench) reconcile(ctx context.Context, s served, known knownObjects) error {
	proxy, err := b.proxy()
	if err != nil {
		return err
	}
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	// Each listing sends the times of its second page and its last. A probe of the bucket asks only for the first.
	edges := make(chan time.Time, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if !query.Has("list-type") {
			proxy.ServeHTTP(w, r)
			return
		}
		page, _ := strconv.Atoi(query.Get("continuation-token")) // The first has no token.
		if known.writePage(w, page) || page == 1 {
			edges <- time.Now()
		}
	}))
	defer server.Close()

	var listings [2]samples
	peakKiB := 0
	measure := func(pid int) error {
		var at [4]time.Time
		for i := range at {
			select {
			case at[i] = <-edges:
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(5 * time.Minute):
				return errors.New("a listing did not end")
			}
		}
		listings[0], listings[1] = append(listings[0], at[1].Sub(at[0])), append(listings[1], at[3].Sub(at[2]))
		kiB, err := peakKiBOf(pid)
		peakKiB = max(peakKiB, kiB)
		return err
	}
	if err := cmp.Or(b.do(ctx, "TRUNCATE "+s.dataset+"._depot_ledger"), b.serve(ctx, s, measure, "AWS_ENDPOINT_URL="+server.URL)); err != nil {
		return err
	}
	if ran, err := b.psql(ctx, "SELECT count(*) FROM "+s.dataset+"._depot_ledger"); err != nil || ran != "0" {
		return cmp.Or(err, fmt.Errorf("the reconciliation ran %s transactions for known objects", ran))
	}
	work := fmt.Sprintf("A reconciliation of %d known objects", knownCount)
	b.compare(work+": a worker's first", listings[0], "its second", listings[1], 0)
	b.notePeak(work+": the worker's peak memory", peakKiB)
	return nil
}
