package json

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value/jsonwalk"
)

var (
	// errNotLines leaves the rest of the file to the stream, which reads any layout and stops at the first error.
	errNotLines = errors.New("the text is not JSON Lines")
	errCutLine  = errors.New("the line ends in the middle of a value")
)

// lineReader reads JSON Lines. It judges each line whole before it emits from it, and so can go on after a bad one.
type lineReader struct {
	*reader
	text      *lineBuffer
	validator validator
	decoder   jsontext.Decoder // for odd lines
	number    int64            // of the current line
	isFirst   bool             // whether only blank lines came before it

	// triedUntil is the line at which the last look for a longer value failed. None starts before it, which keeps time linear.
	triedUntil int64
	// unclosed is the failure of the last bad line that left a value open, and rowsSince says that rows have followed it.
	unclosed  *txn.Error
	rowsSince bool
}

func (r *reader) readLines(text io.Reader) error {
	r.buffer.reset(text)
	l := &lineReader{reader: r, text: &r.buffer, number: 1, isFirst: true}
	err := l.readAll()
	if err != errNotLines { //nolint:errorlint // It is never wrapped.
		return err
	}
	return r.readStream(l.streamOf(l.text), l.isFirst)
}

func (l *lineReader) streamOf(text io.Reader) *input {
	in := newInput(text)
	in.lines = l.number - 1
	return in
}

func (l *lineReader) readAll() error {
	for ; ; l.number++ {
		end, whole := l.text.lineEnd(0)
		if !whole || len(l.text.data) == 0 || end > txn.MaxRowBytes {
			return errNotLines
		}
		if err := l.readLine(end); err != nil {
			return err
		}
		l.text.data = l.text.data[min(end+1, len(l.text.data)):]
	}
}

func (l *lineReader) readLine(end int) error {
	isAlone := l.isFirst && l.text.skip(0, blanks) < end && l.text.lineAfter(end) == nil
	row := jsontext.Value(bytes.Trim(l.text.data[:end], blanks))
	if len(row) == 0 {
		return nil
	}
	isObject := row[0] == '{' && l.validator.isValid(row, l.text.data[end:])
	if l.isFirst && row[0] == '[' || isAlone && isObject { // A lone object may be a document with its rows inside.
		return errNotLines
	}
	l.rows.Row.Line = l.number
	var err error
	if isObject {
		l.rowsSince = true
		err = l.emitObject(row)
	} else {
		err = l.readOddLine(end)
	}
	l.isFirst = l.isFirst && err != nil
	return err
}

// readOddLine takes a line that is not one object.
func (l *lineReader) readOddLine(end int) error {
	_, reason := l.tryRows(bytes.NewReader(l.text.data[:end]))
	if reason == nil {
		l.rowsSince = true
		return l.readValues(l.streamOf(bytes.NewReader(l.text.data[:end])), false)
	}
	if errors.Is(reason, io.ErrUnexpectedEOF) {
		reason = l.whyCut(end)
	}
	next := l.text.lineAfter(end)
	line := l.text.data[:end]
	s := shapeOf(line)
	if errors.Is(reason, errNotLines) || s.goesOnIn(next) || !isText(line) || jsonwalk.Depth(bytes.TrimLeft(line, blanks)) > txn.MaxDepth+1 {
		return errNotLines
	}
	if l.unclosed != nil && l.rowsSince && s.endsEarlierValue() { // Those rows were parts of it.
		return l.unclosed
	}
	failure, ok := errors.AsType[*txn.Error](reason)
	if !ok {
		failure = invalidJSON(reason)
	}
	if s.open {
		l.unclosed, l.rowsSince = failure, false
	}
	return l.rows.EmitUnsplit(failure, line)
}

// whyCut explains a line that stops short. It gives errNotLines if later lines complete it, or if the file stops there too.
func (l *lineReader) whyCut(end int) error {
	if l.text.lineAfter(end) == nil {
		return errNotLines
	}
	if l.number < l.triedUntil {
		return errCutLine
	}
	ahead := &lookahead{lineBuffer: l.text}
	reached, err := l.tryRows(ahead)
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	if !isSyntax {
		return errNotLines
	}
	reached = min(max(reached, int(syntax.ByteOffset)), ahead.at)
	l.triedUntil = l.number + countLines(l.text.data[:reached])
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutLine
	}
	return err
}

// tryRows checks that text, which starts at the current line, holds objects or arrays of them up to a line end.
func (l *lineReader) tryRows(text io.Reader) (reached int, err error) {
	l.decoder.Reset(text, jsontext.AllowDuplicateNames(true))
	for {
		raw, err := l.decoder.ReadValue()
		if err != nil {
			return reached, err
		}
		if failure := checkRows(raw); failure != nil {
			return reached, failure
		}
		reached = l.text.skip(int(l.decoder.InputOffset()), blanks)
		if reached == len(l.text.data) || l.text.data[reached] == '\n' {
			return reached, nil
		}
	}
}

func checkRows(raw []byte) *txn.Error {
	if raw[0] == '{' {
		return nil
	}
	if raw[0] != '[' {
		return notObject(raw)
	}
	rows := jsonwalk.Open(raw)
	for row := rows.Next(); row != nil; row = rows.Next() {
		if row[0] != '{' {
			return notObject(row)
		}
	}
	return nil
}
