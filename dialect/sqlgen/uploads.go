package sqlgen

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/depot/depot/dialect"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// UploadColumns is the columns of the table of uploads, in the order of dialect.Upload's fields.
const UploadColumns = "feed, object_key, etag, version, size, modified, sequencer, event_time, transaction_id, status"

// UploadCondition renders a query as a condition on that table. key renders a literal for object_key.
//
// indexed steers a planner that has indexes to choose from. Statistics that predate a feed say that it has no rows,
// and then any index that starts with the feed looks free. So the feed's name is hidden, and keys are never sought by time.
func UploadCondition(syntax Syntax, q dialect.UploadQuery, key func(string) string, indexed bool) string {
	feed := textLiteral(syntax, q.Feed)
	at := func(t time.Time) string {
		return syntax.Literal(value.Of(value.Datetime), value.Value{State: value.Present, Int: t.UnixMicro()})
	}
	since := "modified >= " + at(q.Since)
	if indexed {
		feed, since = "(SELECT "+feed+")", "("+since+") IS TRUE"
	}
	var parts []string
	if len(q.Keys) > 0 {
		parts = append(parts, fmt.Sprintf("object_key IN (%s) AND %s", strings.Join(Each(q.Keys, key), ", "), since))
	}
	switch from := q.From; {
	case from != nil && q.ByName && q.Prefix != "":
		parts = append(parts, "object_key BETWEEN "+key(from.Key)+" AND "+key(q.Prefix+string(unicode.MaxRune)))
	case from != nil && q.ByName:
		parts = append(parts, "object_key >= "+key(from.Key))
	case from != nil:
		parts = append(parts, fmt.Sprintf("modified >= %s AND (modified > %[1]s OR object_key >= %s)", at(from.Modified), key(from.Key)))
		if !from.EventTime.IsZero() {
			parts = append(parts, "event_time > "+at(from.EventTime))
		}
	}
	return "feed = " + feed + " AND " + anyOf(parts)
}

// UploadLimit follows UploadCondition in a query for the rows themselves.
func UploadLimit(q dialect.UploadQuery) string {
	if !q.LastSuccess {
		return ""
	}
	return " AND status = '" + string(txn.Succeeded) + "' ORDER BY modified DESC LIMIT 1"
}
