package planner

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/expr"
	"github.com/depot/depot/internal/partition"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Intent is a request whose names are all known, and that may be run.
type Intent struct {
	Dataset  *catalog.Dataset
	Executor *catalog.Executor
	Actions  []Action
	DryRun   bool
	// Preview asks a dry run for some of the rows that it would change.
	Preview bool
}

// Action is a request's action with its names resolved.
type Action struct {
	txn.Action
	// Search is the files to look for, if the action reads files.
	Search *Search

	target    *catalog.Schema // nil if the files decide
	relation  *Relation
	remote    *catalog.Executor
	scope     *expr.Node
	keys      partition.Keys        // of an export
	arguments map[string]*expr.Node // of a procedure
	// erasesReplica makes an ERASE repeat on a secondary what one did to the primary's history.
	erasesReplica bool
}

// SourceRelation is the table, view or query that the action reads, or nil.
func (a Action) SourceRelation() *Relation { return a.relation }

// Remote is the executor that reads that relation, if it is on another location.
func (a Action) Remote() *catalog.Executor { return a.remote }

// Search is what an action adds to its own fields in order to find its files.
type Search struct {
	Pattern *regexp.Regexp
	// Writable is the schemas that the action may write.
	Writable []string
}

// FileAccess is which files a request may name.
type FileAccess uint8

// A request from the queue never reaches the worker's own disk.
const (
	S3Only FileAccess = iota
	LocalFilesToo
)

type resolver struct {
	catalog *catalog.Catalog
	dataset *catalog.Dataset
	purpose catalog.Purpose
	access  FileAccess
}

// Resolve checks all that can be checked of a request without I/O. The error is a *txn.Error.
func Resolve(c *catalog.Catalog, request txn.Request, access FileAccess) (*Intent, error) {
	dataset, err := c.Dataset(request.Dataset.ID)
	if err != nil {
		return nil, err
	}
	r := resolver{c, dataset, PurposeOf(request), access}
	intent := &Intent{Dataset: dataset, Actions: make([]Action, len(request.Actions)), DryRun: request.DryRun}
	intent.Executor, err = dataset.Executor(r.purpose)
	if err != nil {
		return nil, err
	}
	for i, given := range request.Actions {
		intent.Actions[i].Action = given
		if err := r.action(&intent.Actions[i]); err != nil {
			return nil, txn.InAction(i, err)
		}
		if slices.ContainsFunc(request.Actions[:i], func(earlier txn.Action) bool { return exportsOver(given, earlier) }) {
			return nil, txn.InAction(i, txn.Errorf(txn.ExportExists, "An earlier action exports to %s too: give each export its own folder", given.LocationURI))
		}
	}
	return intent, nil
}

// exportsOver is the case of EXPORT_EXISTS that looking at the folder cannot find, since files appear only after the commit.
func exportsOver(a, earlier txn.Action) bool {
	return a.Operation == txn.Export && earlier.Operation == txn.Export && !a.ExportOptions.Overwrite && catalog.Under(a.LocationURI, earlier.LocationURI)
}

// PurposeOf is the purpose by which a request's executor is chosen.
func PurposeOf(request txn.Request) catalog.Purpose {
	if slices.ContainsFunc(request.Actions, func(a txn.Action) bool { return a.Operation == txn.Rollup }) {
		return catalog.ForRollup
	}
	return catalog.ForAPI
}

func (r resolver) action(a *Action) (err error) {
	if err := checkFields(a.Action); err != nil {
		return err
	}
	if a.Operation == txn.Export {
		return r.export(a)
	}
	if a.Operation == txn.Assert {
		return r.schemaSource(a)
	}
	if a.Operation == txn.Revert {
		return nil // The ledger says what it writes.
	}
	if err := r.target(a); err != nil {
		return err
	}
	switch {
	case a.target == nil && (a.Operation == txn.Call || a.Operation == txn.Refresh):
		return r.noTarget(a)
	case a.Operation == txn.Call:
		a.arguments, err = bindArguments(a.target.Name, a.target.Arguments, a.Arguments)
		return err
	case a.Operation == txn.Refresh:
		a.relation = &Relation{RelationID: RelationID{Schema: a.target}}
	case a.deletesByScope():
		err = r.scopeSource(a)
	case a.Source != "":
		err = r.schemaSource(a)
	case a.LocationURI != "":
		err = r.uriSource(a)
	}
	switch {
	case err != nil:
		return err
	case a.target == nil && a.Search == nil:
		return r.noTarget(a)
	case a.Scope != nil:
		a.scope, err = bindFilter(a.target, a.Scope.Query, a.Scope.Arguments)
	}
	return cmp.Or(err, a.resolveCursor(), checkMapping(a, a.targets(r.dataset)))
}

func (r resolver) target(a *Action) (err error) {
	if a.Target == "" {
		return nil
	}
	a.target, err = r.dataset.Schema(a.Target)
	if err != nil {
		return err
	}
	switch m := operations[a.Operation]; {
	case a.Operation == txn.Call && a.target.Kind != catalog.Procedure:
		return invalid("CALL needs a procedure as its target, and %s is not one", a.Target)
	case a.deletesByScope() && isRecord(a.target):
	case a.Operation != txn.Call && !m.writes(a.target):
		return invalid("%s needs %s as its target, and the %s %s is not one", a.Operation, m.wants, a.target.Kind, a.Target)
	}
	return checkReplicable(a.Operation, a.target)
}

func (r resolver) noTarget(a *Action) error {
	var names []string
	for _, s := range r.dataset.Schemas {
		if a.Operation == txn.Call && s.Kind == catalog.Procedure || a.Operation != txn.Call && operations[a.Operation].writes(s) {
			names = append(names, s.Name)
		}
	}
	return invalid("%s needs a target: %s", a.Operation, txn.Candidates(names))
}

// targets is every schema that the action may turn out to write.
func (a *Action) targets(dataset *catalog.Dataset) []*catalog.Schema {
	if a.target != nil {
		return []*catalog.Schema{a.target}
	}
	return slices.DeleteFunc(slices.Clone(dataset.Schemas), func(s *catalog.Schema) bool { return !operations[a.Operation].writes(s) })
}

func (r resolver) schemaSource(a *Action) (err error) {
	dataset := r.dataset
	if a.SourceDatasetID != "" {
		dataset, err = r.catalog.Dataset(a.SourceDatasetID)
		if err != nil {
			return err
		}
	}
	source, err := dataset.Schema(a.Source)
	if err != nil {
		return err
	}
	if !source.HasRows() {
		return invalid("A source is an object, a record, a view or a query, and %s is none of them", source.Name)
	}
	if dataset.Location != r.dataset.Location {
		a.remote, err = dataset.Executor(r.purpose)
		if err != nil {
			return err
		}
	}
	a.relation = &Relation{RelationID: RelationID{Schema: source}}
	if source.Kind != catalog.Query {
		a.relation.Table = source.Table
	}
	owner, declared := source.Name, source.Arguments
	filter, err := findFilter(source, a.Query)
	if a.Query != "" {
		if err != nil {
			return err
		}
		owner, declared = "query "+a.Query, slices.Concat(declared, filter.Arguments)
	}
	a.relation.Arguments, err = bindArguments(owner, declared, a.Arguments)
	if err == nil && a.Query != "" {
		a.relation.Filter = filter.Condition.Bind(a.relation.Arguments)
	}
	return err
}

func findFilter(s *catalog.Schema, name string) (catalog.Filter, error) {
	filter, ok := s.Filters[name]
	if !ok {
		return filter, invalid("%s has no query %s%s", s.Name, txn.Quote(name), txn.Suggest(name, slices.Sorted(maps.Keys(s.Filters))))
	}
	return filter, nil
}

func bindFilter(s *catalog.Schema, name string, given txn.Arguments) (*expr.Node, error) {
	filter, err := findFilter(s, name)
	if err != nil {
		return nil, err
	}
	arguments, err := bindArguments("query "+name, filter.Arguments, given)
	if err != nil {
		return nil, err
	}
	return filter.Condition.Bind(arguments), nil
}

func bindArguments(owner string, declared []value.Column, given txn.Arguments) (map[string]*expr.Node, error) {
	var names []string
	for _, argument := range declared {
		names = append(names, argument.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			return nil, invalid("There is no argument %s in %s%s", txn.Quote(name), owner, txn.Suggest(name, names))
		}
	}
	bound := make(map[string]*expr.Node, len(declared))
	for _, argument := range declared {
		raw, ok := given[argument.Name]
		if !ok {
			return nil, invalid("The argument %s (%s) of %s is missing", argument.Name, argument.Type, owner)
		}
		v, err := value.FromJSON(argument.Type, raw)
		if err != nil {
			return nil, invalid("The argument %s of %s must be %s: %v", argument.Name, owner, argument.Type, err)
		}
		bound[argument.Name] = expr.Constant(argument.Type, v)
	}
	return bound, nil
}

func checkMapping(a *Action, targets []*catalog.Schema) error {
	if len(a.ColumnMapping) == 0 {
		return nil
	}
	known := []string{catalog.Deleted}
	if a.Operation == txn.Rollup {
		known = append(known, catalog.Version)
	}
	for _, target := range targets {
		for _, property := range target.Content() {
			known = append(known, property.Name)
		}
	}
	for _, property := range slices.Sorted(maps.Keys(a.ColumnMapping)) {
		switch {
		case !slices.Contains(known, property):
			return invalid("columnMapping goes from the target's properties to the source's columns, and %s is not a property%s",
				txn.Quote(property), txn.Suggest(property, known))
		case strings.TrimSpace(a.ColumnMapping[property]) == "":
			return invalid("columnMapping gives no column for %s", property)
		}
	}
	return nil
}

func invalid(format string, args ...any) error {
	return txn.Errorf(txn.InvalidRequest, format, args...)
}
