package codec

import (
	"errors"
	"slices"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// Emitter converts the rows that a Reader finds to the fields' types, and yields them.
type Emitter struct {
	Spec Spec
	// Fields are the spec's, and Matcher matches columns to them.
	Fields  binding.Fields
	Matcher *binding.Matcher
	// Row is the current row. The Reader keeps its Line up to date.
	Row value.Row

	// Drift is of all the files so far.
	Drift binding.Drift

	converters []*value.Converter
	marker     int  // the position of the Marker field, or -1
	rest       int  // and of the Rest field
	deletesIf  int  // and of the DeletesIf field
	deletes    bool // whether Row does
	marked     bool // whether its Marker's own column says so
	wrote      bool // whether any row of the file did not
	emitted    int64
	yield      func(*value.Row) error
	stopped    error
	uri        string // of the file
	faults     faults

	// Fields has first the wanted ones, then the columns that paths lead into, up to matched, and then those that are kept.
	wanted, matched int
	added           []addedValue
	// These are by wanted field.
	origins  []origin
	paths    []*nestedPath
	defaults []value.Value

	hasOrigins bool
	cells      withOrigins
	kept       []byte
}

// NewEmitter makes an Emitter.
func NewEmitter(spec Spec) *Emitter {
	n := len(spec.Fields)
	spec.Fields = slices.Clone(spec.Fields)
	e := &Emitter{
		Spec: spec, Fields: make(binding.Fields, n), Drift: binding.Drift{Policy: spec.ExtraColumns}, converters: make([]*value.Converter, n),
		marker: -1, rest: -1, deletesIf: -1, wanted: n, origins: make([]origin, n), paths: make([]*nestedPath, n), defaults: make([]value.Value, n),
	}
	e.Row.Values = make([]value.Value, n)
	for i := range spec.Fields {
		field := &spec.Fields[i]
		e.Fields[i], e.converters[i], e.defaults[i] = field.binding(), e.follow(value.NewConverter(field.Type)), field.Default
		switch {
		case field.Marker:
			e.marker = i
		case field.Rest:
			e.rest = i
		case field.DeletesIf != nil:
			e.deletesIf = i
		}
	}
	if spec.Nested {
		e.addPaths()
	}
	e.matched, e.Matcher = len(e.Fields), binding.NewMatcher(e.Fields)
	return e
}

// follow lets a converter forget a bad row.
func (e *Emitter) follow(converter *value.Converter) *value.Converter {
	converter.FollowRows(&e.emitted)
	return converter
}

// Start begins on the file at that position among the action's files. It is nil for inline rows.
func (e *Emitter) Start(file File, index int, yield func(*value.Row) error) {
	e.Row.File, e.Row.Line, e.yield, e.stopped, e.wrote = index, 0, yield, nil, false
	e.uri, e.kept, e.faults.first = "", e.kept[:0], nil
	if file != nil {
		e.uri = file.URI()
	}
	e.dropUnknownFields()
	e.setOrigins(file)
}

// Finish makes the checks that need all of a file's rows.
func (e *Emitter) Finish() error {
	if failure := e.checkPaths(); failure != nil {
		return failure
	}
	if failure := e.Drift.Ignore(e.unknownMembers()); failure != nil {
		return failure
	}
	return e.finishConverters()
}

// Stopped is the error that yield returned, if any.
func (e *Emitter) Stopped() error { return e.stopped }

// ResetConverters must come before the first row of each file.
func (e *Emitter) ResetConverters(pointMayGroup bool) {
	locale, _ := LocaleOf(e.Spec.Options) // CheckOptions has passed them
	locale.PointMayGroup = pointMayGroup
	for i, converter := range e.converters {
		locale.Identifies = e.Spec.MakesID(i)
		converter.Reset(locale)
	}
}

// finishConverters must follow the last row of each file. Its failure is about a whole column, so it has no line.
func (e *Emitter) finishConverters() error {
	for i, converter := range e.converters {
		if err := converter.Finish(); err != nil {
			e.Row.Line = 0
			return e.invalidValue(i, err)
		}
	}
	return nil
}

// Cells is the current row of a file.
type Cells interface {
	// Convert sets out to the value of the i-th field.
	Convert(i int, to *value.Converter, out *value.Value) error
	// AppendSource appends the source's own text for a field that Convert has just refused.
	AppendSource(dst []byte, i int) []byte
}

// Emit converts a row and yields it. It reads the marker first, since a row that deletes may hold
// anything in the fields that do not identify or order it.
func (e *Emitter) Emit(row Cells) error {
	values := e.Row.Values
	e.emitted++
	if e.hasOrigins {
		e.cells = withOrigins{row, e}
		row = &e.cells
	}
	if e.marker >= 0 {
		if fatal := e.readDeletion(row); fatal != nil {
			return fatal
		}
	}
	for i, converter := range e.converters[:e.wanted] {
		if i == e.marker || i == e.deletesIf {
			continue
		}
		if e.deletes && !e.Spec.Fields[i].Identifies && !e.Spec.Fields[i].Orders {
			values[i] = value.Value{State: value.Null}
		} else if err := row.Convert(i, converter, &values[i]); err != nil {
			if fatal := e.noteFault(row, i, err); fatal != nil {
				return fatal
			}
		}
	}
	e.kept, e.wrote = e.kept[:0], e.wrote || !e.deletes
	if e.faults.first != nil {
		return e.yieldBadValues()
	}
	if e.lacksID() {
		e.unlearn() // The database will refuse the row.
	}
	e.stopped = e.yield(&e.Row)
	return e.stopped
}

// lacksID reports whether the row has no id, or only a part of its key, and nothing will make one up.
func (e *Emitter) lacksID() bool {
	for i := range e.Row.Values {
		if field := &e.Spec.Fields[i]; field.Identifies && !field.Property && !field.Optional && i != e.marker && e.Row.Values[i].State != value.Present {
			return true
		}
	}
	return false
}

func (e *Emitter) unlearn() {
	for _, converter := range e.converters {
		converter.Unlearn()
	}
}

func (e *Emitter) invalidValue(i int, reason error) *txn.Error {
	if failure, ok := errors.AsType[*txn.Error](reason); ok {
		return failure.AtLine(e.Row.Line)
	}
	code, name := txn.InvalidValue, e.Spec.Fields[i].Name
	if errors.Is(reason, value.ErrTooDeep) {
		code = txn.LimitExceeded
	}
	return txn.Errorf(code, "Invalid value for %s: %v", name, reason).InColumn(name).AtLine(e.Row.Line)
}

// AtLine places a failure in the current row.
func (e *Emitter) AtLine(failure *txn.Error) error { return failure.AtLine(e.Row.Line) }

// RowTooLarge is the error for a row above txn.MaxRowBytes.
func RowTooLarge() *txn.Error {
	return txn.Errorf(txn.LimitExceeded, "A row is larger than %d MiB; split the value, or check for a quote that is never closed", txn.MaxRowBytes>>20)
}
