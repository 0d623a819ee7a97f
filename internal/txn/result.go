package txn

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Status is where a transaction stands.
type Status string

// A transaction ends in one of the first four.
const (
	Succeeded Status = "SUCCEEDED"
	Failed    Status = "FAILED"
	Cancelled Status = "CANCELLED"
	Skipped   Status = "SKIPPED"
	Pending   Status = "PENDING"
	Running   Status = "RUNNING"
)

// Statuses lists them.
var Statuses = []Status{Succeeded, Failed, Cancelled, Skipped, Pending, Running}

// Final reports whether the transaction has ended.
func (s Status) Final() bool { return s != Pending && s != Running }

// Result is a transaction's outcome or, when polled before the end, its state.
type Result struct {
	ID      string      `json:"id"`
	Dataset DatasetName `json:"dataset,omitzero"`
	Status  Status      `json:"status"`
	// Replayed is true if the ledger already held this outcome, and nothing ran.
	Replayed      bool              `json:"replayed"`
	Executor      string            `json:"executor,omitzero"`
	StartedAt     time.Time         `json:"startedAt,omitzero"`
	FinishedAt    time.Time         `json:"finishedAt,omitzero"`
	Tags          map[string]string `json:"tags,omitempty"`
	Context       jsontext.Value    `json:"context,omitzero"`
	ActionResults []ActionResult    `json:"actionResults,omitempty"`
	Error         *Error            `json:"error,omitzero"`
	// Targets and Files are some of the schemas and the file URIs that the request names. Only a status has them.
	Targets []string `json:"targets,omitempty"`
	Files   []string `json:"files,omitempty"`
	// DryRun is true if the request asked for one. Nothing was written.
	DryRun bool `json:"dryRun,omitzero"`
	// Preview is some of the rows that a dry run would change. Only `depot run` asks for it.
	Preview []RowChange `json:"preview,omitempty"`
	// Reason says why the transaction was SKIPPED.
	Reason string `json:"reason,omitzero"`
	// Truncated is true if parts were dropped to fit the channel. `depot status` has all of it.
	Truncated bool `json:"truncated,omitzero"`
	// Progress is there while the transaction has not ended.
	Progress
}

// DatasetName is a dataset's id and alias.
type DatasetName struct {
	ID   string `json:"id"`
	Name string `json:"name,omitzero"`
}

// Progress is what an unfinished transaction is doing.
type Progress struct {
	Phase   Phase  `json:"phase,omitzero"`
	Attempt int    `json:"attempt,omitzero"`
	Worker  string `json:"worker,omitzero"`
	// LastError is why the attempt before this one was given up.
	LastError string `json:"lastError,omitzero"`
	// Query identifies the work in the database: a Postgres backend's pid, or a Snowflake query id.
	Query string `json:"query,omitzero"`
	// WaitingFor is the table, lock or session that holds the transaction up.
	WaitingFor      string `json:"waitingFor,omitzero"`
	CancelRequested bool   `json:"cancelRequested,omitzero"`
}

// Phase is a part of a transaction's life. It is the label of depot_phase_duration_seconds.
type Phase string

// The phases, in their order.
const (
	PhaseWait       Phase = "wait"      // for its tables' locks, or for a free slot
	PhasePlan       Phase = "plan"      // listing files and describing tables
	PhaseStage      Phase = "stage"     // claiming the id and sending rows to the database
	PhaseExecute    Phase = "execute"   // the block, and the commit
	PhasePostCommit Phase = "follow_up" // promoting exported files, updating a secondary
	PhasePublish    Phase = "publish"
	PhaseBackoff    Phase = "backoff" // between attempts
)

// ActionResult is what one action did. RowsAffected and Counts are nil where they are not known.
type ActionResult struct {
	// Target is nil for an action over several schemas.
	Target       *string        `json:"target"`
	Operation    Operation      `json:"operation"`
	RowsAffected *int64         `json:"rowsAffected"`
	Counts       *Counts        `json:"counts"`
	Targets      []TargetResult `json:"targets,omitempty"`
	Export       *ExportResult  `json:"export,omitzero"`
	// IgnoredColumns is up to 20 of the source's columns that filled no property.
	IgnoredColumns []string `json:"ignoredColumns,omitempty"`
}

// PreviewRows is how many changed rows a dry run shows of each action.
const PreviewRows = 10

// RowChange is a row that a dry run would change. Before and After are objects that give each property's
// text, or null. An insert has no Before, and a delete no After.
type RowChange struct {
	Action int            `json:"action"`
	Target string         `json:"target"`
	Before jsontext.Value `json:"before,omitzero"`
	After  jsontext.Value `json:"after,omitzero"`
}

// TargetResult is one schema's share of an action over several.
type TargetResult struct {
	Target       string `json:"target"`
	RowsAffected int64  `json:"rowsAffected"`
	Counts       Counts `json:"counts"`
}

// ExportResult is what EXPORT wrote.
type ExportResult struct {
	Rows  int64    `json:"rows"`
	Files []string `json:"files,omitzero"`
}

// Counts counts each source id once.
type Counts struct {
	Inserted  int64 `json:"inserted"`
	Updated   int64 `json:"updated"`
	Deleted   int64 `json:"deleted"`
	Unchanged int64 `json:"unchanged"`
	NotFound  int64 `json:"notFound"`
	// Skipped is the writes that a trigger or a rule of the table suppressed.
	Skipped int64 `json:"skipped,omitzero"`
	// Rejected is the bad rows that were set aside.
	Rejected int64 `json:"rejected,omitzero"`
}

// Affected is the number of rows written.
func (c Counts) Affected() int64 { return c.Inserted + c.Updated + c.Deleted }

// Plus adds each count.
func (c Counts) Plus(o Counts) Counts {
	return Counts{
		c.Inserted + o.Inserted, c.Updated + o.Updated, c.Deleted + o.Deleted, c.Unchanged + o.Unchanged, c.NotFound + o.NotFound,
		c.Skipped + o.Skipped, c.Rejected + o.Rejected,
	}
}

// Written is the schemas that the actions wrote to, or found nothing to change in.
func (r *Result) Written() (names []string) {
	for _, action := range r.ActionResults {
		if action.Target != nil && action.Counts != nil {
			names = append(names, *action.Target)
		}
		for _, part := range action.Targets {
			names = append(names, part.Target)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Now is the time as results carry it: in UTC, to the millisecond.
func Now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// Count fills in the action results, given the counts of each table written, in order.
func (r *Result) Count(writes []Counts) {
	r.ActionResults = slices.Clone(r.ActionResults)
	for i := range r.ActionResults {
		action := &r.ActionResults[i]
		if action.Counts == nil {
			continue
		}
		var sum Counts
		if action.Target != nil {
			sum, writes = writes[0], writes[1:]
		}
		action.Targets = slices.Clone(action.Targets)
		for j := range action.Targets {
			action.Targets[j].Counts, action.Targets[j].RowsAffected = writes[0], writes[0].Affected()
			sum, writes = sum.Plus(writes[0]), writes[1:]
		}
		action.Counts, action.RowsAffected = &sum, new(sum.Affected())
	}
}

// Ignore adds columns to IgnoredColumns.
func (a *ActionResult) Ignore(columns []string) {
	a.IgnoredColumns = AppendIgnored(a.IgnoredColumns, columns)
}

// MaxIgnoredColumns is how many a result shows.
const MaxIgnoredColumns = 20

// AppendIgnored adds to a list of ignored columns those that it lacks, up to that number.
func AppendIgnored(ignored, columns []string) []string {
	for _, column := range columns {
		if len(ignored) < MaxIgnoredColumns && !slices.Contains(ignored, column) {
			ignored = append(ignored, column)
		}
	}
	return ignored
}
