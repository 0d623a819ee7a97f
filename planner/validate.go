package planner

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/txn"
)

// checkFields refuses an action whose fields do not go together. A field that would be ignored is refused too,
// since its sender expects something of it.
func checkFields(a txn.Action) error {
	var (
		export     = a.Operation == txn.Export
		sourceless = isSourceless(a)
		readsURI   = a.LocationURI != "" && !export
		sources    = count(readsURI, a.Source != "", a.Data != nil)
		fileFields = count(a.PathFormat != "", a.InputSuffix != "", a.InputPattern != "", len(a.ColumnOrder) > 0)
	)
	switch {
	case a.Operation == "":
		return invalid("The action has no operation")

	case deletesByScope(a) && sources > 0:
		return invalid("%s takes a scope or a source, not both", a.Operation)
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

	case (a.DeleteMissing || a.MaxDeletePercent != nil) && a.Operation != txn.Merge:
		return invalid("deleteMissing and maxDeletePercent go with MERGE")
	case a.Scope != nil && a.Operation != txn.Merge && !deletesByScope(a):
		return invalid("scope goes with MERGE, DELETE and ERASE")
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
	return cmp.Or(checkRejects(a), checkExpect(a), checkCursor(a), checkRevert(a), checkDuplicates(a), checkDeletedWhen(a))
}

func isSourceless(a txn.Action) bool {
	return a.Operation == txn.Call || a.Operation == txn.Refresh || a.Operation == txn.Revert || deletesByScope(a)
}

// LoadsRows reports whether the action writes a target from a source that it has to name.
func LoadsRows(a txn.Action) bool { return isWrite(a.Operation) && !isSourceless(a) }

func checkRevert(a txn.Action) error {
	switch {
	case a.Operation != txn.Revert && (a.Transaction != "" || a.SkipChanged):
		return invalid("transaction and skipChanged go with REVERT")
	case a.Operation == txn.Revert && !txn.ValidID(a.Transaction):
		return invalid("REVERT needs the id of a transaction")
	case a.Operation == txn.Revert && (a.Target != "" || a.Rejects != nil):
		return invalid("REVERT restores all that the transaction changed, so it takes no target or rejects")
	}
	return nil
}

func checkDuplicates(a txn.Action) error {
	switch {
	case a.Duplicates == "":
	case !slices.Contains([]txn.Operation{txn.Upsert, txn.Merge, txn.Patch, txn.InsertIgnore, txn.Delete, txn.Erase}, a.Operation):
		return invalid("%s takes no duplicates", a.Operation)
	case a.Data == nil && a.Format == "":
		return invalid("duplicates goes with files or data, whose rows have an order: for a table, give the target an orderBy")
	}
	return nil
}

func checkDeletedWhen(a txn.Action) error {
	isScalar := func(v jsontext.Value) bool { return slices.Contains([]jsontext.Kind{'"', '0', 't', 'f'}, v.Kind()) }
	switch when := a.DeletedWhen; {
	case when == nil:
	case a.Operation != txn.Merge && a.Operation != txn.Rollup || a.Format == txn.DMS:
		return invalid("deletedWhen goes with MERGE or ROLLUP, and not with DMS files, which mark their own deletions")
	case strings.TrimSpace(when.Column) == "":
		return invalid("deletedWhen needs a column")
	case when.In != nil && len(when.In) == 0, slices.ContainsFunc(when.In, func(v jsontext.Value) bool { return !isScalar(v) }):
		return invalid("deletedWhen.in lists one or more strings, numbers or booleans: leave it out for any value but null")
	}
	return nil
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
