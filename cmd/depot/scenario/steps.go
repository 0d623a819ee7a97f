package scenario

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/internal/yamldoc"
	"github.com/depot/depot/planner"
	"github.com/depot/depot/worker/runner"
)

func (s *sandbox) transaction(ctx context.Context, dataset *catalog.Dataset, step Step, stepAt yamldoc.Place) error {
	at := stepAt.Key("transaction")
	body, err := json.Marshal(struct {
		Dataset string           `json:"dataset"`
		Actions []jsontext.Value `json:"actions"`
	}{dataset.Name, step.Transaction})
	if err != nil {
		return err
	}
	request, err := txn.Parse(body)
	id := cmp.Or(step.ID, rand.Text())
	var results []txn.ActionResult
	if err == nil {
		results, err = s.run(ctx, dataset, txn.Request{ID: id, Actions: request.Actions, DryRun: step.DryRun})
	}
	failure, failed := errors.AsType[*txn.Error](err)
	switch {
	case err == nil && step.ExpectError != "":
		return at.Errorf("expected %s, but the transaction succeeded", step.ExpectError)
	case err == nil:
		return cmp.Or(
			checkCounts(step.ExpectCounts, results, stepAt.Key("expectCounts")),
			s.checkRejects(ctx, dataset, id, step.ExpectRejects, stepAt.Key("expectRejects")))
	case !failed:
		return err
	case failure.Code == step.ExpectError:
		return checkRows("error.more", step.ExpectMore, failure.More, stepAt.Key("expectMore"))
	}
	if failure.Action != nil {
		at = at.Index(*failure.Action)
	}
	text := describe(failure)
	switch {
	case step.ExpectError != "":
		text = "expected " + string(step.ExpectError) + ", but got " + text
	case failure.Code == txn.DatasetNotFound && s.file.Package != "":
		text += "\n" + severalHint
	case failure.Code == txn.NoInput && strings.Contains(failure.Message, "s3://"):
		text += "\nA scenario never reads S3: give it local files under `files`"
	}
	return at.Errorf("%s", text)
}

// run gives a transaction's failure as its error.
func (s *sandbox) run(ctx context.Context, dataset *catalog.Dataset, request txn.Request) ([]txn.ActionResult, error) {
	for i, action := range request.Actions {
		if action.LocationURI != "" && !strings.Contains(action.LocationURI, "://") {
			request.Actions[i].LocationURI = s.file.resolve(action.LocationURI)
		}
	}
	request.Dataset, request.IncludeActionResults = txn.DatasetRef{ID: dataset.Name}, true
	s.last = &runner.Submission{Request: request, Message: rand.Text(), FileAccess: planner.LocalFilesToo, Local: true}
	result, err := s.runner.Run(ctx, *s.last)
	if err == nil && result.Error != nil {
		return nil, result.Error
	}
	return result.ActionResults, err
}

// content is what a step says of one table.
type content struct {
	schema *catalog.Schema
	rows   []Row
	cells  []cells
	at     yamldoc.Place
}

func contentOf(dataset *catalog.Dataset, name string, rows []Row, at yamldoc.Place) (c content, err error) {
	c = content{rows: rows, at: at}
	if c.schema, err = dataset.Schema(name); err != nil {
		return c, err
	}
	c.cells, err = cellsOf(c.schema, rows, at)
	return c, err
}

// eachTable goes on after a table that fails, so that one run shows all of a check's differences.
func eachTable(ctx context.Context, dataset *catalog.Dataset, tables Content, at yamldoc.Place, do func(context.Context, content) error) error {
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		c, err := contentOf(dataset, name, tables[name], at.Key(name))
		if err == nil {
			err = do(ctx, c)
		}
		err = placed(err, c.at)
		if err != nil && !isFailure(err) {
			return err
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// setContent writes through ordinary actions, so ids, defaults, versions and history are as a load would leave them.
func (s *sandbox) setContent(ctx context.Context, c content) error {
	data, err := json.Marshal(c.rows)
	if err != nil {
		return err
	}
	write := txn.Action{Target: c.schema.Name, Data: data, AllowEmpty: true}
	var actions []txn.Action
	//exhaustive:ignore // The others hold no rows of their own.
	switch c.schema.Kind {
	case catalog.Record:
		if stored, err := s.read(ctx, c); err != nil {
			return err
		} else if len(stored) > 0 {
			return c.at.Errorf("%s already has records, and nothing removes those: set its content once, before any is written", c.schema.Name)
		}
		write.Operation = txn.InsertRecord
	case catalog.Object:
		if len(c.schema.OrderBy) > 0 { // A stored row would win over an older one.
			actions = append(actions, txn.Action{Operation: txn.Delete, Target: c.schema.Name, Source: c.schema.Name})
		}
		// Only a ROLLUP takes its rows' word for their versions.
		if c.schema.Versioned() && slices.ContainsFunc(c.cells, func(row cells) bool { return row[catalog.Version] != "" }) {
			write.Operation = txn.Rollup
			actions = append(actions, write)
		}
		write.Operation, write.DeleteMissing, write.MaxDeletePercent = txn.Merge, true, new(100.0)
	default:
		return c.at.Errorf("setContent is for objects and records, and %s is a %s", c.schema.Name, c.schema.Kind)
	}
	_, err = s.run(ctx, c.schema.Dataset, txn.Request{ID: rand.Text(), Actions: append(actions, write)})
	if failure, ok := errors.AsType[*txn.Error](err); ok && failure.Line > 0 {
		return c.at.Index(int(failure.Line-1)).Errorf("%v", failure)
	}
	return err
}

func (s *sandbox) check(ctx context.Context, c content) error {
	found, err := s.read(ctx, c)
	if err != nil {
		return err
	}
	if diff := tableOf(c.schema).diff(c.cells, found); len(diff) > 0 {
		return c.at.Errorf("%s differs (- expected, + found)\n%s", c.schema.Name, strings.Join(diff, "\n"))
	}
	return nil
}

func tableOf(schema *catalog.Schema) table {
	t := table{columns: namesOf(schema.Columns()), key: namesOf(schema.Key), quiet: namesOf(schema.System)}
	if len(t.key) == 0 && slices.Contains(t.columns, catalog.ID) {
		t.key = []string{catalog.ID}
	}
	t.quiet = slices.DeleteFunc(t.quiet, func(name string) bool { return name == catalog.ID })
	return t
}

// read gives all of a schema's rows, with their system columns.
func (s *sandbox) read(ctx context.Context, c content) ([]cells, error) {
	schema := c.schema
	if !schema.HasRows() || len(schema.Arguments) > 0 {
		return nil, c.at.Errorf("%s has no rows of its own to check: load it into an object, and check that", schema.Name)
	}
	input := &planner.Input{Relation: &planner.Relation{RelationID: planner.RelationID{Schema: schema}}}
	if schema.Kind != catalog.Query {
		input.Relation.Table = schema.Table
	}
	columns, err := s.engine.Describe(ctx, input.Relation.RelationID)
	if err != nil {
		return nil, err
	}
	for _, property := range schema.Columns() {
		field := planner.Field{Name: property.Name, Source: property.Name, Type: property.Type}
		if i := slices.IndexFunc(columns, func(column planner.Column) bool { return catalog.SameName(column.Name, property.Name) }); i >= 0 {
			field.From = &columns[i]
		}
		input.Fields = append(input.Fields, field)
	}
	var rows []cells
	err = s.engine.Read(ctx, input)(func(row *value.Row) error {
		rendered := cells{}
		for i, field := range input.Fields {
			rendered[field.Name] = render(field.Type, row.Values[i])
		}
		rows = append(rows, rendered)
		return nil
	})
	return rows, err
}
