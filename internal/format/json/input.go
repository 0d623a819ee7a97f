package json

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value/jsonwalk"
)

const layouts = "a JSON file holds objects one after another, or one array of objects"

// input feeds the decoder, counts lines, and keeps it from buffering a row that is too large.
type input struct {
	decoder *jsontext.Decoder
	text    io.Reader
	fed     int64
	lines   int64 // line ends fed
	afterCR bool
	// ahead is what the decoder held beyond the last row, with its line ends. A Read makes it nil.
	ahead      []byte
	linesAhead int64
}

func newInput(text io.Reader) *input {
	in := &input{text: text}
	in.decoder = jsontext.NewDecoder(in, jsontext.AllowDuplicateNames(true))
	return in
}

func (in *input) Read(p []byte) (int, error) {
	if in.fed-in.decoder.InputOffset() > txn.MaxRowBytes+codec.BufferSize {
		return 0, codec.RowTooLarge()
	}
	n, err := in.text.Read(p[:min(len(p), codec.BufferSize)])
	chunk := p[:n]
	// In JSON a raw CR or LF can only be space, so each line end can be made to hold one LF.
	if in.afterCR || bytes.IndexByte(chunk, '\r') >= 0 {
		for i, b := range chunk {
			if b == '\r' {
				chunk[i] = '\n'
			} else if b == '\n' && in.afterCR {
				chunk[i] = ' '
			}
			in.afterCR = b == '\r'
		}
	}
	in.fed, in.ahead = in.fed+int64(n), nil
	in.lines += countLines(chunk)
	return n, err
}

func countLines(text []byte) int64 { return int64(bytes.Count(text, []byte{'\n'})) }

// lineOf is the line on which the row that was just read starts.
func (in *input) lineOf(row []byte) int64 {
	ahead := in.decoder.UnreadBuffer()
	if in.ahead == nil {
		in.linesAhead = countLines(ahead)
	} else {
		in.linesAhead -= countLines(in.ahead[:len(in.ahead)-len(ahead)])
	}
	in.ahead = ahead
	return 1 + in.lines - in.linesAhead - countLines(row)
}

func (in *input) unread() []byte { return bytes.TrimLeft(in.decoder.UnreadBuffer(), " \t\n,") }

func (in *input) lineOfUnread() int64 { return 1 + in.lines - countLines(in.unread()) }

func (in *input) explain(err error) *txn.Error {
	if failure, ok := errors.AsType[*txn.Error](err); ok {
		return failure
	}
	err = withoutPlace(err)
	switch {
	case jsonwalk.Depth(in.unread()) > txn.MaxDepth+1:
		return tooDeep()
	case errors.Is(err, io.ErrUnexpectedEOF):
		return txn.Errorf(txn.InvalidFile, "The file ends in the middle of its JSON; it may be cut short, so upload it again")
	case strings.Contains(err.Error(), "invalid UTF-8"), bytes.IndexByte(in.unread(), 0) >= 0:
		return codec.BadEncoding()
	default:
		return invalidJSON(err)
	}
}

func withoutPlace(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return syntax.Err
	}
	return err
}

func invalidJSON(reason error) *txn.Error {
	return txn.Errorf(txn.InvalidFile, "The row is not valid JSON (%v); %s", withoutPlace(reason), layouts)
}

func notObject(raw []byte) *txn.Error {
	return txn.Errorf(txn.InvalidFile, "Expected a JSON object, but found %s; %s", txn.Quote(string(raw)), layouts)
}
