package planner

import (
	"regexp"
	"slices"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
)

var (
	uriScheme    = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)
	tableSchemes = map[string]catalog.Engine{"aurora": catalog.Postgres, "postgres": catalog.Postgres, "snowflake": catalog.Snowflake}
	expectedURI  = map[catalog.Engine]string{
		catalog.Postgres:  "Expected aurora:// or postgres:// URI",
		catalog.Snowflake: "Expected snowflake:// URI",
	}
)

func splitURI(uri string) (scheme, path string) {
	match := uriScheme.FindStringSubmatch(uri)
	if match == nil {
		return "", uri
	}
	return match[1], uri[len(match[0]):]
}

func (r resolver) uriSource(a *Action) (err error) {
	scheme, path := splitURI(a.LocationURI)
	if engine, isTable := tableSchemes[strings.ToLower(scheme)]; isTable {
		return r.tableSource(a, engine, path)
	}
	if err := r.checkFiles(a, r.dataset.Location.DataLocations, "dataLocations"); err != nil {
		return err
	}
	a.Search = &Search{}
	for _, schema := range a.targets(r.dataset) {
		a.Search.Writable = append(a.Search.Writable, schema.Name)
	}
	slices.Sort(a.Search.Writable)
	if a.InputPattern != "" {
		a.Search.Pattern, err = regexp.Compile(a.InputPattern)
		if err != nil {
			return invalid("inputPattern is not a regular expression: %v", err)
		}
	}
	return nil
}

// tableSource never repeats the URI in an error: someone may have pasted a connection string.
func (r resolver) tableSource(a *Action, engine catalog.Engine, path string) error {
	own := r.dataset.Location.Engine
	switch {
	case engine != own:
		return txn.Errorf(txn.InvalidURI, "%s: dataset %s is on %s", expectedURI[own], r.dataset.Name, own)
	case strings.Trim(path, "/ ") == "":
		return txn.Errorf(txn.InvalidURI, "URI must specify table path, such as schema.table")
	case a.Format != "":
		return invalid("A table URI takes no format: remove it")
	}
	table, err := r.dataset.ParseTable(path)
	if err != nil {
		return txn.Errorf(txn.InvalidURI, "URI must specify table path: %v", err)
	}
	if IsSystemCatalog(own, table) {
		return NotAllowedCatalog(table)
	}
	a.relation = &Relation{RelationID: RelationID{Table: table}}
	return nil
}

// IsSystemCatalog reports whether a table is one of the engine's own. An engine that resolves a
// partial name asks again about the full one.
func IsSystemCatalog(engine catalog.Engine, table catalog.TableName) bool {
	if strings.EqualFold(table.Schema, "information_schema") {
		return true
	}
	if engine == catalog.Snowflake {
		return strings.EqualFold(table.Database, "SNOWFLAKE")
	}
	return strings.HasPrefix(table.Schema, "pg_")
}

// NotAllowedCatalog is the failure for a system catalog.
func NotAllowedCatalog(table catalog.TableName) error {
	return txn.Errorf(txn.LocationNotAllowed, "%s is a system catalog, which actions may not read", table)
}

func (r resolver) exportFolder(a *Action) error {
	if scheme, _ := splitURI(a.LocationURI); tableSchemes[strings.ToLower(scheme)] != "" {
		return invalid("EXPORT writes files, so its locationUri must be a folder, not a table")
	}
	return r.checkFiles(a, r.dataset.Location.ExportLocations, "exportLocations")
}

// checkFiles makes sure that the action's URI names files, in a place that it may use.
func (r resolver) checkFiles(a *Action, allowed []string, setting string) error {
	scheme, path := splitURI(a.LocationURI)
	local := scheme == "file" || scheme == ""
	switch {
	case scheme != "s3" && !local, scheme == "" && a.Format == "" && r.access == S3Only:
		return txn.Errorf(txn.InvalidURI, "%s for a table, or s3:// for files", expectedURI[r.dataset.Location.Engine])
	case a.Format == "":
		return invalid("Format is required when locationUri is used: %s", formatNames())
	case local && r.access == S3Only:
		return txn.Errorf(txn.LocationNotAllowed, "Local files can be used only by depot run, plan and test: put them on S3")
	case local:
		return nil
	case path == "" || path[0] == '/':
		return txn.Errorf(txn.InvalidURI, "An S3 URI needs a bucket, as in s3://bucket/path")
	case slices.Contains(strings.Split(path, "/"), ".."):
		// S3 takes it literally, but a proxy on the way may not.
		return txn.Errorf(txn.LocationNotAllowed, "%s has .. in it", txn.Quote(a.LocationURI))
	case !slices.ContainsFunc(allowed, func(folder string) bool { return catalog.Under(folder, a.LocationURI) }):
		return notAllowed(a.LocationURI, setting, r.dataset.Location)
	}
	return nil
}

// formatNames lists the formats, as in "A, B or C".
func formatNames() string {
	names := make([]string, len(txn.Formats))
	for i, format := range txn.Formats {
		names[i] = string(format)
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// checkFound closes the one gap that checkFiles leaves: s3://a/day1 may name the allowed folder
// s3://a/day1/, or an object beside it.
func checkFound(location *catalog.Location, uri string) error {
	inside := func(folder string) bool { return uri+"/" != folder && catalog.Under(folder, uri) }
	if strings.HasPrefix(uri, "s3://") && !slices.ContainsFunc(location.DataLocations, inside) {
		return notAllowed(uri, "dataLocations", location)
	}
	return nil
}

func notAllowed(uri, setting string, location *catalog.Location) error {
	return txn.Errorf(txn.LocationNotAllowed, "%s is outside the %s of location %s: move it, or add its folder to the config",
		txn.Quote(uri), setting, location.Name)
}
