package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"
)

const connectionRate = 25_000_000 // bytes a second

// s3 loads one large object and a folder of smaller ones, with and without a limit on each connection.
func (b *bench) s3(ctx context.Context) error {
	const rowsPerFile = 113_000 // about 20 MB of JSON
	all := orders{end: b.rows}
	objects := map[string]orders{"large/all.json": all}
	for first := 0; first < b.rows; first += rowsPerFile {
		objects[fmt.Sprintf("folder/%09d.json", first)] = orders{first: first, end: min(first+rowsPerFile, b.rows)}
	}
	megabytes := map[orders]int{}
	for key, data := range objects {
		size, err := b.putJSON(ctx, key, data)
		if err != nil {
			return err
		}
		megabytes[data] = size / 1e6
	}
	proxy, err := b.proxy()
	if err != nil {
		return err
	}
	unlimited := httptest.NewServer(proxy)
	defer unlimited.Close()
	limited := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		proxy.ServeHTTP(&throttledWriter{ResponseWriter: w}, r)
	}))
	defer limited.Close()

	var peakKiB int
	for _, c := range []struct{ folder, work string }{
		{"large", fmt.Sprintf("One file of %d MB", megabytes[all])},
		{"folder", fmt.Sprintf("The same rows in files of %d MB", megabytes[orders{end: min(rowsPerFile, b.rows)}])},
	} {
		times := map[*httptest.Server]*samples{limited: {}, unlimited: {}}
		for range b.rounds {
			for server, into := range times {
				if err := b.empty(ctx, plain); err != nil {
					return err
				}
				load := func() error {
					return b.upsert(ctx, plain, "s3://bench/"+c.folder, "JSON", "AWS_ENDPOINT_URL="+server.URL)
				}
				if err := b.measure(ctx, into, plain, all, load); err != nil {
					return err
				}
				peakKiB = max(peakKiB, b.peakKiB)
			}
		}
		b.compare(fmt.Sprintf("%s, at %d MB/s a connection", c.work, connectionRate/1_000_000), *times[limited], "unlimited", *times[unlimited], 1.2)
	}
	b.notePeak("The same: the process's peak memory", peakKiB)
	return nil
}

// throttledWriter sends a reply at connectionRate. Over HTTP/1.1 a connection carries one reply at a time.
type throttledWriter struct {
	http.ResponseWriter
	due time.Time
}

func (w *throttledWriter) Write(p []byte) (int, error) {
	// A little credit makes up for sleeps that overrun. More would let an idle connection burst.
	earliest := time.Now().Add(-5 * time.Millisecond)
	if w.due.IsZero() {
		w.due = time.Now()
	} else if w.due.Before(earliest) {
		w.due = earliest
	}
	w.due = w.due.Add(time.Duration(len(p)) * time.Second / connectionRate)
	time.Sleep(time.Until(w.due))
	return w.ResponseWriter.Write(p)
}
