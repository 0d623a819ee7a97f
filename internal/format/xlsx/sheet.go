package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/xuri/excelize/v2"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

// sheet streams the rows of one worksheet.
type sheet struct {
	book *workbook
	xml  *tokens
	line int64 // of the last row
	done bool
}

// next fills r with the next row that is not blank, and reports whether there is one.
func (s *sheet) next(r *row) (bool, error) {
	for !s.done {
		start, found, err := s.xml.seek("row", "sheetData")
		if !found {
			s.done = true
			return false, err
		}
		s.line++
		if number := attribute(start, "r"); number != "" {
			if s.line, err = strconv.ParseInt(number, 10, 64); err != nil {
				return false, damaged(err)
			}
		}
		if err := s.readCells(r); err != nil {
			if failure, ok := errors.AsType[*txn.Error](err); ok {
				failure.Line = s.line
			}
			return false, err
		}
		if !r.blank() {
			return true, nil
		}
	}
	return false, nil
}

func (s *sheet) readCells(r *row) error {
	r.line, r.cells, r.text = s.line, r.cells[:0], r.text[:0]
	for column := 0; ; {
		token, err := s.xml.next()
		if err != nil {
			return err
		}
		if end, ok := token.(xml.EndElement); ok && end.Name.Local == "row" {
			return nil
		}
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != "c" {
			continue
		}
		column++
		if name := attribute(start, "r"); name != "" {
			if column, _, err = excelize.CellNameToCoordinates(name); err != nil {
				return damaged(err)
			}
		}
		if column <= len(r.cells) || column > excelize.MaxColumns {
			return damaged(fmt.Errorf("the cells of row %d are out of order", s.line))
		}
		c, err := s.readCell(r, start)
		switch {
		case err != nil:
			return err
		case len(r.text) > txn.MaxRowBytes:
			return codec.RowTooLarge()
		case c.kind != empty:
			r.cells = append(append(r.cells, make([]cell, column-1-len(r.cells))...), c)
		}
	}
}

// readCell appends the cell's value, as text, to the row's.
func (s *sheet) readCell(r *row, start xml.StartElement) (c cell, err error) {
	var format style
	if index, err := strconv.Atoi(attribute(start, "s")); err == nil && index >= 0 && index < len(s.book.styles) {
		format = s.book.styles[index]
	}
	before := r.text
	held, err := s.xml.appendContent(before, "c")
	if err != nil {
		return c, err
	}
	r.text, c.start = held.text, len(before)
	stored, declared := bytes.TrimSpace(r.text[c.start:]), attribute(start, "t")
	isText := declared == "str" || declared == "inlineStr"
	switch {
	// XlsxWriter stores 0 for each formula.
	case held.formula && (!held.hasValue || !isText && (len(stored) == 0 || s.book.uncalculated && string(stored) == "0")):
		c.kind, r.text = uncalculated, append(before, '0') // as text it passes for the sum that it often is
	case !held.hasValue, !isText && len(stored) == 0:
		r.text = before
	case isText:
		c.kind, c.quoted = text, format.quoted
	case declared == "s":
		c.kind, c.quoted = text, format.quoted
		var index int
		if index, err = strconv.Atoi(string(stored)); err != nil {
			return c, damaged(err)
		}
		r.text, err = s.book.strings.appendText(before, index)
	case declared == "e":
		c.kind = failed
	case declared == "b":
		c.kind, r.text = boolean, strconv.AppendBool(before, string(stored) == "1" || string(stored) == "true")
	case declared == "d":
		c.kind = date
	default:
		c.number, err = strconv.ParseFloat(string(stored), 64)
		if err != nil || math.IsNaN(c.number) {
			return c, damaged(fmt.Errorf("a cell of row %d has %s for a number", s.line, txn.Quote(string(stored))))
		}
		c.kind, r.text = s.appendNumber(before, c.number, format.shows)
	}
	c.end = len(r.text)
	return c, err
}

func (s *sheet) appendNumber(dst []byte, n float64, shows shown) (cellKind, []byte) {
	kind := number
	if shows != plainNumber {
		if text, ok := appendSerial(dst, n, shows, s.book.date1904); ok {
			return date, text
		}
		kind = falseDate
	}
	return kind, value.AppendText(dst, value.Of(value.Number), value.Value{State: value.Present, Float: n})
}
