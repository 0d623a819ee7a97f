// Package envelope reads a queue's message: a request or S3 events, bare or inside SNS.
package envelope

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/depot/depot/internal/queue"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/worker/trigger"
)

// Content is S3 events or, if there are none, a request.
type Content struct {
	Events []trigger.Event
	// Request always has an id. If Refusal is set, it is as much as could be read.
	Request txn.Request
	Refusal error
}

// Open takes anything that it does not know for a request that is refused.
func Open(message queue.Message) Content {
	body, snsID := []byte(message.Body), ""
	// Requests are by far the most common, and no envelope parses as one.
	request, refusal := txn.Parse(body)
	if refusal != nil {
		if inner, id, ok := unwrapSNS(body); ok {
			body, snsID = inner, id
			request, refusal = txn.Parse(body)
		}
	}
	if refusal != nil {
		switch events, err := trigger.Parse(body); {
		case err != nil:
			refusal = err
		case len(events) > 0:
			return Content{Events: events}
		}
	}
	request.ID = cmp.Or(request.ID, firstValidID(snsID, message.Origin(), message.ID))
	return Content{Request: request, Refusal: refusal}
}

// firstValidID falls back on the last id.
func firstValidID(ids ...string) string {
	if i := slices.IndexFunc(ids, txn.ValidID); i >= 0 {
		return ids[i]
	}
	return ids[len(ids)-1]
}

func unwrapSNS(body []byte) (inner []byte, id string, ok bool) {
	var envelope struct {
		Type    string  `json:"Type"`
		ID      string  `json:"MessageId"`
		Message *string `json:"Message"`
	}
	if json.Unmarshal(body, &envelope) != nil || envelope.Type != "Notification" || envelope.Message == nil {
		return nil, "", false
	}
	return []byte(*envelope.Message), envelope.ID, true
}
