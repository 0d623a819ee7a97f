package txn

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Code is the kind of a failure. Users match on it.
type Code string

// The codes.
const (
	InvalidRequest     Code = "INVALID_REQUEST"
	InvalidURI         Code = "INVALID_URI"
	DatasetNotFound    Code = "DATASET_NOT_FOUND"
	SchemaNotFound     Code = "SCHEMA_NOT_FOUND"
	ExecutorNotFound   Code = "EXECUTOR_NOT_FOUND"
	NotDeployed        Code = "NOT_DEPLOYED"
	LocationNotAllowed Code = "LOCATION_NOT_ALLOWED"
	NoInput            Code = "NO_INPUT"
	SourceNotFound     Code = "SOURCE_NOT_FOUND"
	ColumnNotFound     Code = "COLUMN_NOT_FOUND"
	UnknownColumn      Code = "UNKNOWN_COLUMN"
	DuplicateID        Code = "DUPLICATE_ID"
	NullID             Code = "NULL_ID"
	InvalidValue       Code = "INVALID_VALUE"
	InvalidFile        Code = "INVALID_FILE"
	LimitExceeded      Code = "LIMIT_EXCEEDED"
	IDConflict         Code = "ID_CONFLICT"
	TooManyDeletes     Code = "TOO_MANY_DELETES"
	TooManyRejects     Code = "TOO_MANY_REJECTS"
	CheckFailed        Code = "CHECK_FAILED"
	RevertConflict     Code = "REVERT_CONFLICT"
	ExportExists       Code = "EXPORT_EXISTS"
	AccessDenied       Code = "ACCESS_DENIED"
	SQLError           Code = "SQL_ERROR"
	Timeout            Code = "TIMEOUT"
	RetriesExhausted   Code = "RETRIES_EXHAUSTED"
	// Internal is a bug in Depot, such as a panic.
	Internal Code = "INTERNAL"
)

// Codes lists every code.
var Codes = []Code{
	InvalidRequest, InvalidURI, DatasetNotFound, SchemaNotFound, ExecutorNotFound, NotDeployed, LocationNotAllowed,
	NoInput, SourceNotFound, ColumnNotFound, UnknownColumn, DuplicateID, NullID, InvalidValue, InvalidFile, LimitExceeded,
	IDConflict, TooManyDeletes, TooManyRejects, CheckFailed, RevertConflict, ExportExists, AccessDenied, SQLError, Timeout, RetriesExhausted, Internal,
}

// Error is a failure that another attempt would not fix. It ends the transaction as FAILED.
//
// Its Message may quote a row's value, so it belongs in the result and never in a log.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Action counts from 0.
	Action *int   `json:"action,omitzero"`
	File   string `json:"file,omitzero"`
	// Line is the line on which the row starts, or the row's number in Parquet and inline data, from 1.
	Line int64 `json:"line,omitzero"`
	// Column is the property.
	Column string `json:"column,omitzero"`
	// More is the next bad rows of the same source.
	More []RowError `json:"more,omitempty"`
}

// RowError is what is wrong with one row.
type RowError struct {
	File    string `json:"file,omitzero"`
	Line    int64  `json:"line,omitzero"`
	Column  string `json:"column,omitzero"`
	Message string `json:"message"`
}

// Row is the failure as an entry of another's More.
func (e *Error) Row() RowError { return RowError{e.File, e.Line, e.Column, e.Message} }

// Errorf makes an Error that has no place yet.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

// Place is where the failure lies, for a person to read. It is empty if that is not known.
func (e *Error) Place() string {
	var parts []string
	if e.Action != nil {
		parts = append(parts, fmt.Sprintf("action %d", *e.Action))
	}
	if e.File != "" {
		parts = append(parts, e.File)
	}
	if e.Line > 0 {
		parts = append(parts, fmt.Sprintf("line %d", e.Line))
	}
	if e.Column != "" {
		parts = append(parts, "column "+e.Column)
	}
	return strings.Join(parts, ", ")
}

// InColumn names the property that the failure is about.
func (e *Error) InColumn(property string) *Error {
	e.Column = property
	return e
}

// AtLine gives the failure the line of its row.
func (e *Error) AtLine(line int64) *Error {
	e.Line = line
	return e
}

// Printable is a copy whose texts are valid UTF-8, whatever bytes a file's name or content put into them.
func (e *Error) Printable() *Error {
	printable := *e
	printable.Message, printable.File = strings.ToValidUTF8(e.Message, "?"), strings.ToValidUTF8(e.File, "?")
	printable.More = slices.Clone(e.More)
	for i, row := range e.More {
		printable.More[i].Message, printable.More[i].File = strings.ToValidUTF8(row.Message, "?"), strings.ToValidUTF8(row.File, "?")
	}
	return &printable
}

// HasCode reports whether err is a failure with the code.
func HasCode(err error, code Code) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Code == code
}

// InAction places err in an action, if it is an *Error with no action yet.
func InAction(index int, err error) error {
	failure, ok := errors.AsType[*Error](err)
	if ok && failure.Action == nil {
		failure.Action = &index
	}
	return err
}
