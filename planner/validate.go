package planner

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/depot/depot/internal/txn"
)

// checkFields refuses an action whose fields do not go together. A field that would be ignored is refused too,
// since its sender expects something of it.
func checkFields(a txn.Action) error {
	var (
		export     = a.Operation == txn.Export
		sourceless = a.Operation == txn.Call || a.Operation == txn.Refresh
		readsURI   = a.LocationURI != "" && !export
		sources    = count(readsURI, a.Source != "", a.Data != nil)
		fileFields = count(a.PathFormat != "", a.InputSuffix != "", a.InputPattern != "", len(a.ColumnOrder) > 0)
	)
	switch {
	case a.Operation == "":
		return invalid("The action has no operation")

	case sourceless && sources > 0:
		return invalid("%s has no source: remove locationUri, source and data", a.Operation)
	case export && (a.Source == "" || a.LocationURI == "" || a.Data != nil):
		return invalid("EXPORT needs a source schema to read and a locationUri to write, and takes no data")
	case export && a.Target != "":
		return invalid("EXPORT has no target: name the schema in source")
	case a.Operation == txn.Assert && (a.Source == "" || sources > 1 || a.Target != ""):
		return invalid("ASSERT needs a source schema to check, and takes no target, locationUri or data")
	case !sourceless && sources != 1:
		return invalid("%s needs exactly one of locationUri, source and data", a.Operation)
	case a.Data != nil && a.Data.Kind() != '[':
		return invalid("data must be an array of rows")

	case a.Source == "" && (a.Query != "" || a.SourceDatasetID != ""):
		return invalid("query and sourceDatasetId go with source")
	case a.Source == "" && len(a.Arguments) > 0 && a.Operation != txn.Call:
		return invalid("arguments go with source, or with CALL")
	case len(a.ColumnMapping) > 0 && (!isWrite(a.Operation) || sourceless):
		return invalid("%s takes no columnMapping", a.Operation)

	case a.Format != "" && a.LocationURI == "" && (a.Data == nil || a.Format != txn.JSON):
		return invalid("format goes with a locationUri")
	case fileFields > 0 && (!readsURI || a.Format == ""):
		return invalid("pathFormat, inputSuffix, inputPattern and columnOrder go with files to read: set locationUri and format")
	case !a.FormatOptions.IsZero() && a.Data == nil && (!readsURI || a.Format == ""):
		return invalid("formatOptions go with files or data to read")
	case a.Format == txn.DMS && a.Operation != txn.Upsert && a.Operation != txn.Merge:
		return invalid("DMS files go with UPSERT or MERGE")

	case (a.DeleteMissing || a.Scope != nil || a.MaxDeletePercent != nil) && a.Operation != txn.Merge:
		return invalid("deleteMissing, scope and maxDeletePercent go with MERGE")
	case a.Scope != nil && a.Target == "":
		return invalid("scope names a query of the target, so the action needs a target")
	case a.MaxDeletePercent != nil && (*a.MaxDeletePercent < 0 || *a.MaxDeletePercent > 100):
		return invalid("maxDeletePercent must be from 0 to 100")

	case !reflect.ValueOf(a.ExportOptions).IsZero() && !export:
		return invalid("exportOptions go with EXPORT")
	case a.ExportOptions.MaxFileSize < 0:
		return invalid("maxFileSize must be a positive number of bytes")
	case a.ExportOptions.Spreadsheet && a.Format != txn.CSV:
		return invalid("exportOptions.spreadsheet goes with the format CSV")

	case a.MaxRows != 0 && a.Operation != txn.Assert:
		return invalid("maxRows goes with ASSERT")
	case a.MaxRows < 0:
		return invalid("maxRows cannot be negative")
	case (a.Rejects != nil || a.Expect != nil) && !isWrite(a.Operation):
		return invalid("rejects and expect go with an operation that writes rows, and %s has no counts", a.Operation)
	}
	return cmp.Or(checkRejects(a), checkExpect(a))
}

func checkRejects(a txn.Action) error {
	switch limits := a.Rejects; {
	case limits == nil:
	case a.Format == txn.DMS:
		return invalid("DMS files cannot have rejects, since a change that is left out would make the table differ from its source")
	case limits.Max == nil && limits.MaxPercent == nil:
		return invalid("rejects needs a limit: max, maxPercent or both")
	case limits.Max != nil && *limits.Max < 0:
		return invalid("rejects.max cannot be negative")
	case limits.MaxPercent != nil && (*limits.MaxPercent < 0 || *limits.MaxPercent > 100):
		return invalid("rejects.maxPercent must be from 0 to 100")
	}
	return nil
}

func count(conditions ...bool) int {
	return len(slices.DeleteFunc(conditions, func(holds bool) bool { return !holds }))
}
