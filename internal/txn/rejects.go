package txn

import "github.com/go-json-experiment/json/jsontext"

// MaxRowErrors is how many bad rows a failure tells of: its own, and those in More.
const MaxRowErrors = 100

// RejectLimits says how many of a source's rows may be set aside. Each limit that is set must hold.
type RejectLimits struct {
	Max        *int64   `json:"max,omitzero"`
	MaxPercent *float64 `json:"maxPercent,omitzero"`
}

// Reject is a row that was set aside.
type Reject struct {
	Action int    `json:"action"`
	File   string `json:"file,omitzero"`
	Line   int64  `json:"line,omitzero"`
	RejectDetail
}

// RejectDetail is what is wrong with a row, and the row. Its JSON is a stored format.
type RejectDetail struct {
	Column  string `json:"column,omitzero"`
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Row is an object with the text, or null, of each column that the action reads, under its name in the source.
	// For a line that could not be split into columns, it is a string with that line.
	Row jsontext.Value `json:"row"`
}
