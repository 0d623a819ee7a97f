package storage

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
)

const (
	// probesAtOnce covers a path of 16 folders in one round trip.
	probesAtOnce = 48
	probeLife    = 30 * time.Second
	probesKept   = 30_000
)

// prober says whether a folder is a table of a format.
type prober func(ctx context.Context, in backend, folder string, f *tableFormat) (bool, error)

// RefuseTables fails with INVALID_FILE if one of the objects lies in a Delta, Hudi or Iceberg table.
// It is for a stream of uploads to the same folders, and so remembers each answer for a short while.
func (s *Store) RefuseTables(ctx context.Context, objects []Object) error {
	uris := make([]string, len(objects))
	for i, object := range objects {
		uris[i] = object.URI
	}
	return s.refuseTablesAbove(ctx, s.probes.probe, uris...)
}

// refuseTablesAbove asks about all of the folders above the URIs side by side.
func (s *Store) refuseTablesAbove(ctx context.Context, probe prober, uris ...string) error {
	var (
		probes   errgroup.Group
		refusals []*error
		asked    = map[string]bool{}
	)
	probes.SetLimit(probesAtOnce)
	for _, uri := range uris {
		in := s.backend(uri)
		for _, folder := range in.above(uri) {
			if asked[folder] {
				continue
			}
			asked[folder] = true
			for _, format := range tableFormats {
				refusal := new(error)
				refusals = append(refusals, refusal)
				probes.Go(func() error {
					found, err := probe(ctx, in, folder, format)
					if found {
						*refusal = format.refusal(uri, folder)
					}
					return err
				})
			}
		}
	}
	err := probes.Wait()
	for _, refusal := range refusals {
		if *refusal != nil {
			return *refusal
		}
	}
	return err
}

// probeCache holds recent answers, by the URI of the log. It forgets them all at once.
type probeCache struct {
	flights singleflight.Group

	mu      sync.Mutex
	answers map[string]bool
	since   time.Time
}

func (c *probeCache) probe(ctx context.Context, in backend, folder string, f *tableFormat) (bool, error) {
	key := folder + f.log
	answer, err, shared := c.flights.Do(key, func() (any, error) {
		if found, known := c.recall(key); known {
			return found, nil
		}
		found, err := probeTable(ctx, in, folder, f)
		if err == nil {
			c.remember(key, found)
		}
		return found, err
	})
	if err != nil && shared {
		return probeTable(ctx, in, folder, f) // it may be the other caller that was cancelled
	}
	return answer == true, err
}

func (c *probeCache) recall(key string) (found, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.since) > probeLife || len(c.answers) > probesKept {
		c.answers, c.since = map[string]bool{}, time.Now()
	}
	found, known = c.answers[key]
	return found, known
}

func (c *probeCache) remember(key string, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answers[key] = found
}
