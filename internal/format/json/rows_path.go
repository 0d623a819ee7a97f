package json

import (
	"strings"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value/jsonwalk"
)

// readBelow streams the rows of the array at a path in the next value, and skips the rest of that.
func (r *reader) readBelow(in *input, path string) error {
	kind := in.decoder.PeekKind()
	switch {
	case path == "" && kind == '[':
		return r.readArray(in)
	case path == "" && kind == 'n':
		return r.syntax(in, in.decoder.SkipValue())
	case path == "" || kind != '{':
		if err := in.decoder.SkipValue(); err != nil {
			return r.syntax(in, err)
		}
		return r.noRows(in, "leads to something that is not an array of rows")
	}
	first, below, _ := strings.Cut(path, ".")
	var keys []string
	var found bool
	_, err := in.decoder.ReadToken()
	for err == nil && in.decoder.PeekKind() != '}' {
		token, tokenErr := in.decoder.ReadToken()
		if tokenErr != nil {
			return r.syntax(in, tokenErr)
		}
		switch key := token.String(); key {
		case path:
			found, err = true, r.readBelow(in, "")
		case first:
			found, err = true, r.readBelow(in, below)
		default:
			keys = append(keys[:min(len(keys), binding.MaxListed)], key)
			err = r.syntax(in, in.decoder.SkipValue())
		}
	}
	if err != nil {
		return err
	} else if !found {
		return r.noRows(in, "is not in the document, which there has "+binding.List(keys))
	}
	_, err = in.decoder.ReadToken()
	return r.syntax(in, err)
}

func (r *reader) noRows(in *input, problem string) error {
	r.rows.Row.Line = in.lineOfUnread()
	return r.rows.AtLine(txn.Errorf(txn.InvalidFile, "formatOptions.rows, %s, %s", txn.Quote(r.rows.Spec.Options.Rows), problem))
}

// rowsInside gives the path of an array in a document whose objects look more like the rows than the document does, if it has one.
func (r *reader) rowsInside(document []byte, depth int) string {
	own := r.countMatches(document)
	// A tie counts only for a document with little else, and not where the target expects unknown keys.
	needed := own + 1
	if own == 1 && !r.rows.KeepsUnknown() {
		needed = 1
	}
	parts := jsonwalk.Open(document)
	for quoted := parts.Next(); quoted != nil; quoted = parts.Next() {
		member, key := parts.Next(), string(jsonwalk.Unquote(&r.unquoted, quoted))
		if !r.rows.IsUnknown([]byte(key)) {
			continue
		}
		if member[0] == '{' && depth > 0 && own == 0 {
			if below := r.rowsInside(member, depth-1); below != "" {
				return key + "." + below
			}
		} else if elements := jsonwalk.Open(member); member[0] == '[' {
			if row := elements.Next(); row != nil && row[0] == '{' && r.countMatches(row) >= needed {
				return key
			}
		}
	}
	return ""
}

// countMatches is how many of an object's keys fill a field.
func (r *reader) countMatches(object []byte) (n int) {
	parts := jsonwalk.Open(object)
	for quoted := parts.Next(); quoted != nil; quoted = parts.Next() {
		parts.Next()
		if len(r.rows.Matcher.AppendMatches(nil, jsonwalk.Unquote(&r.unquoted, quoted))) > 0 {
			n++
		}
	}
	return n
}

// checkDocument refuses a file that is one object with its rows inside. It would load as a single row.
func (r *reader) checkDocument(document []byte) error {
	if r.rows.Drift.Policy == txn.IgnoreExtra {
		return nil
	}
	if path := r.rowsInside(document, 2); path != "" {
		return r.rows.AtLine(txn.Errorf(txn.InvalidFile, "The file is one JSON object, and its rows seem to be in %s: set formatOptions.rows to that. "+
			"If the object is itself the row, set extraColumns to IGNORE", txn.Quote(path)))
	}
	return nil
}
