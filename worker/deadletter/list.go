package deadletter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/depot/depot/worker/control"
)

// Listing is the dead letters, oldest first.
type Listing struct {
	Letters []Letter `json:"deadLetters"`
	// Unseen estimates the messages, of any dataset, that SQS would not show.
	Unseen int `json:"unseen,omitzero"`
}

// List reads the messages, and releases them before it returns.
func (q Queue) List(ctx context.Context) (listing Listing, err error) {
	scan, err := q.queues.Scan(ctx)
	if err != nil {
		return listing, err
	}
	messages, err := scan.All(ctx)
	err = errors.Join(err, scan.Close(ctx))
	for _, message := range messages {
		for _, letter := range q.read(message) {
			if q.covers(letter) {
				listing.Letters = append(listing.Letters, letter)
			}
		}
	}
	slices.SortStableFunc(listing.Letters, func(a, b Letter) int { return a.SentAt.Compare(b.SentAt) })
	listing.Unseen = scan.Unseen()
	return listing, err
}

// Explain adds the stored status and error to each letter. Its error names the datasets that could not be read, whose letters stay as they were.
func (q Queue) Explain(ctx context.Context, letters []Letter) error {
	failures := map[string]error{}
	for i := range letters {
		letter := &letters[i]
		if _, err := q.runner.Catalog.Dataset(letter.Dataset); err != nil || failures[letter.Dataset] != nil {
			continue
		}
		results, err := control.New(q.runner).Find(ctx, letter.Dataset, letter.ID)
		if err != nil {
			failures[letter.Dataset] = fmt.Errorf("dataset %s: %w", letter.Dataset, err)
		}
		for _, stored := range results {
			letter.Status = stored.Status
			// Another code is that of another attempt under the id.
			if stored.Error == nil || letter.Error != nil && letter.Error.Code != stored.Error.Code {
				continue
			}
			letter.Error = stored.Error
			if file := stored.Error.File; file != "" {
				letter.Files = append([]string{file}, slices.DeleteFunc(letter.Files, func(f string) bool { return f == file })...)
			}
		}
	}
	return errors.Join(slices.Collect(maps.Values(failures))...)
}
