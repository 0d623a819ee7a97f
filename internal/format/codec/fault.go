package codec

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// maxFaultText is the most bytes that a Fault keeps of one value or line.
const maxFaultText = 4 << 10

// faults gathers what is wrong with the current row.
type faults struct {
	first *txn.Error // nil while the row is good
	bad   []bool     // by wanted field
	texts [][]byte   // the source's, of the bad ones
	// bySource groups the wanted fields that share a Source.
	bySource [][]int

	text, row []byte
}

// noteFault lets the row go on without its i-th value, or returns the error that ends the file.
func (e *Emitter) noteFault(row Cells, i int, reason error) error {
	failure := e.invalidValue(i, reason)
	if !e.Spec.YieldFaults || failure.Code != txn.InvalidValue {
		return failure
	}
	f := &e.faults
	if f.bad == nil {
		f.bad, f.texts, f.bySource = make([]bool, e.wanted), make([][]byte, e.wanted), groupBySource(e.Spec.Fields[:e.wanted])
	}
	if f.first == nil {
		f.first = failure
		clear(f.bad)
	}
	borrowed, isBorrowed := errors.AsType[*originError](reason)
	if isBorrowed {
		f.texts[i] = append(f.texts[i][:0], borrowed.text...)
	} else {
		f.texts[i] = row.AppendSource(f.texts[i][:0], i)
	}
	f.bad[i], e.Row.Values[i] = true, value.Value{State: value.Null}
	return nil
}

func groupBySource(fields []Field) (groups [][]int) {
	positions := map[string]int{}
	for i := range fields {
		position, seen := positions[fields[i].Source]
		if !seen {
			position = len(groups)
			positions[fields[i].Source], groups = position, append(groups, nil)
		}
		groups[position] = append(groups[position], i)
	}
	return groups
}

// yieldBadValues yields a row for which noteFault was called.
func (e *Emitter) yieldBadValues() error {
	f, hasID := &e.faults, true
	for i, bad := range f.bad {
		if bad && e.Spec.Fields[i].Identifies && i != e.marker && i != e.deletesIf {
			hasID = false
		}
	}
	e.unlearn()
	f.row = append(f.row[:0], '{')
	for _, group := range f.bySource {
		e.appendMember(group)
	}
	f.row = append(f.row, '}')
	return e.yieldFault(f.first, hasID)
}

// appendMember shows a column by the field that says most about it: a bad one, or else one with a value.
func (e *Emitter) appendMember(group []int) {
	f := &e.faults
	bad := slices.IndexFunc(group, func(i int) bool { return f.bad[i] })
	if bad < 0 && len(group) == 1 && group[0] == e.marker && !e.marked {
		return
	}
	if len(f.row) > len("{") {
		f.row = append(f.row, ',')
	}
	f.row, _ = jsontext.AppendQuote(f.row, e.Spec.Fields[group[0]].Source) // Bad bytes become U+FFFD.
	f.row = append(f.row, ':')
	good := slices.IndexFunc(group, func(i int) bool { return e.Row.Values[i].State == value.Present })
	switch {
	case bad >= 0:
		f.row = appendCut(f.row, f.texts[group[bad]])
	case good >= 0:
		f.text = value.AppendText(f.text[:0], e.Spec.Fields[group[good]].Type, e.Row.Values[group[good]])
		f.row = appendCut(f.row, f.text)
	default:
		f.row = append(f.row, "null"...)
	}
}

// EmitUnsplit yields a line that could not be split into the fields or, without YieldFaults, returns its failure.
func (e *Emitter) EmitUnsplit(failure *txn.Error, line []byte) error {
	failure.Line = e.Row.Line
	if !e.Spec.YieldFaults {
		return failure
	}
	for i := range e.Row.Values {
		e.Row.Values[i] = value.Value{State: value.Null}
	}
	e.faults.row = appendCut(e.faults.row[:0], line)
	return e.yieldFault(failure, false)
}

func (e *Emitter) yieldFault(failure *txn.Error, hasID bool) error {
	own := *failure
	own.File = e.uri
	e.Row.Fault = &value.Fault{Error: &own, Row: slices.Clone(e.faults.row), HasID: hasID}
	e.stopped = e.yield(&e.Row)
	e.Row.Fault, e.faults.first = nil, nil
	return e.stopped
}

// appendCut appends the start of text as a JSON string.
func appendCut(dst, text []byte) []byte {
	text = text[:min(len(text), maxFaultText+utf8.UTFMax)]
	if !utf8.Valid(text) {
		text = []byte(strings.ToValidUTF8(string(text), "\uFFFD"))
	}
	end := min(len(text), maxFaultText)
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	dst, _ = jsontext.AppendQuote(dst, text[:end]) // only invalid UTF-8 fails
	return dst
}
