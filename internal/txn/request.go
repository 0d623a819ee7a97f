// Package txn is Depot's vocabulary: the request that users send, the result that they get back,
// and the ways in which an attempt can go wrong. It imports nothing else of Depot's.
package txn

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Request is a list of actions on one dataset, to take effect together and once.
type Request struct {
	// ID is unique within the dataset. It defaults to the message's id.
	ID      string     `json:"id,omitzero"`
	Dataset DatasetRef `json:"dataset"`
	Actions []Action   `json:"actions"`
	// Tags are kept in the ledger, and become Snowflake's QUERY_TAG.
	Tags map[string]string `json:"tags,omitempty"`
	// Context is any JSON value. It comes back in the result.
	Context jsontext.Value `json:"context,omitzero"`
	// IncludeActionResults adds each action's counts to the result.
	IncludeActionResults bool `json:"includeActionResults,omitzero"`
	// DryRun does all the work, and rolls back.
	DryRun bool `json:"dryRun,omitzero"`
	// TaskToken is the Step Functions task that waits for the result.
	TaskToken string `json:"taskToken,omitzero"`
}

// DatasetRef names a dataset by its id or its name, as {"id": "..."} or as a bare string.
type DatasetRef struct {
	ID string `json:"id"`
}

// UnmarshalJSONFrom accepts both forms.
func (d *DatasetRef) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '"' {
		return json.UnmarshalDecode(dec, &d.ID)
	}
	type object DatasetRef
	return json.UnmarshalDecode(dec, (*object)(d))
}

// Action is one bulk operation.
type Action struct {
	Operation Operation `json:"operation"`
	// Target is the schema to write, or the procedure to call.
	Target string `json:"target,omitzero"`

	// LocationURI is a file, a folder or a table to read, or the folder that EXPORT writes.
	LocationURI string `json:"locationUri,omitzero"`
	// Source is a schema to read.
	Source string `json:"source,omitzero"`
	// SourceDatasetID is the dataset that Source belongs to, if it is another.
	SourceDatasetID string `json:"sourceDatasetId,omitzero"`
	// Query is one of the source's named queries.
	Query     string    `json:"query,omitzero"`
	Arguments Arguments `json:"arguments,omitempty"`
	// Data is an array of rows, read as the rows of a JSON file are.
	Data jsontext.Value `json:"data,omitzero"`
	// ColumnMapping gives, for a property, the source column to read it from.
	ColumnMapping map[string]string `json:"columnMapping,omitempty"`
	// ExtraColumns says what a source's column does if it fills no property. It defaults to REPORT.
	ExtraColumns ExtraColumns `json:"extraColumns,omitzero"`
	// AllowEmpty turns NO_INPUT into an action over no rows.
	AllowEmpty bool `json:"allowEmpty,omitzero"`

	Format     Format     `json:"format,omitzero"`
	PathFormat PathFormat `json:"pathFormat,omitzero"`
	// InputSuffix keeps only the files whose names end with it.
	InputSuffix string `json:"inputSuffix,omitzero"`
	// InputPattern keeps only the files whose path below the folder matches this regular expression.
	InputPattern string `json:"inputPattern,omitzero"`
	// ColumnOrder names the columns of a CSV file that has no header.
	ColumnOrder   []string      `json:"columnOrder,omitempty"`
	FormatOptions FormatOptions `json:"formatOptions,omitzero"`

	// DeleteMissing makes MERGE delete the target's rows that the source lacks.
	DeleteMissing bool `json:"deleteMissing,omitzero"`
	// Scope limits DeleteMissing to one of the target's named queries, or gives DELETE and ERASE their rows.
	Scope *Scope `json:"scope,omitzero"`
	// MaxDeletePercent is the share of the rows in scope that DeleteMissing may delete. It defaults to 20.
	MaxDeletePercent *float64 `json:"maxDeletePercent,omitzero"`

	ExportOptions ExportOptions `json:"exportOptions,omitzero"`

	// Rejects sets bad rows aside, up to its limits, and loads the rest.
	Rejects *RejectLimits `json:"rejects,omitzero"`
	// Expect fails the transaction unless the action's counts are in these ranges.
	Expect *Expect `json:"expect,omitzero"`
	// MaxRows is the most rows that the source of an ASSERT may have.
	MaxRows int64 `json:"maxRows,omitzero"`

	// Duplicates is LAST to keep the last row of each id. It defaults to FAIL.
	Duplicates Duplicates `json:"duplicates,omitzero"`
	// DeletedWhen says which of the source's rows are deletions.
	DeletedWhen *DeletedWhen `json:"deletedWhen,omitzero"`
	// Cursor is a name. The action reads only what is new since a transaction with that name last committed.
	Cursor string `json:"cursor,omitzero"`
	// Transaction is the id of the one that REVERT undoes.
	Transaction string `json:"transaction,omitzero"`
	// SkipChanged lets REVERT leave alone the rows that have changed since.
	SkipChanged bool `json:"skipChanged,omitzero"`
}

// DeletedWhen marks a row as a deletion by one of the source's columns.
type DeletedWhen struct {
	Column string `json:"column"`
	// In is the strings, numbers or booleans that mark a deletion. Without it, any value but null does.
	In []jsontext.Value `json:"in,omitzero"`
}

// Texts is In as the column's text would have it.
func (d *DeletedWhen) Texts() []string {
	texts := make([]string, len(d.In))
	for i, v := range d.In {
		if json.Unmarshal(v, &texts[i]) != nil {
			texts[i] = string(v)
		}
	}
	return texts
}

// Arguments are JSON values by name. The query or procedure that takes them gives them their types.
type Arguments map[string]jsontext.Value

// Scope is a named query of the target, with its arguments.
type Scope struct {
	Query     string    `json:"query"`
	Arguments Arguments `json:"arguments,omitempty"`
}

// ExportOptions shape the files that EXPORT writes.
type ExportOptions struct {
	// IncludeHeader starts each CSV file with the column names. It defaults to true.
	IncludeHeader *bool       `json:"includeHeader,omitzero"`
	Compression   Compression `json:"compression,omitzero"`
	// MaxFileSize is the size in bytes at which a new file is started.
	MaxFileSize int64 `json:"maxFileSize,omitzero"`
	// Spreadsheet writes CSV for Excel: a byte-order mark, and no text that reads as a formula.
	Spreadsheet bool `json:"spreadsheet,omitzero"`
	// Overwrite replaces the files of an earlier export to the same folder.
	Overwrite bool `json:"overwrite,omitzero"`
	// PartitionColumns puts the rows in a name=value folder for each of these columns.
	PartitionColumns []string `json:"partitionColumns,omitempty"`
}
