package codec

import (
	"slices"
	"strings"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/internal/value/jsonwalk"
)

// nestedPath takes a field from inside a column, which the reader gives as JSON.
type nestedPath struct {
	e *Emitter
	// column is the position of the field that reads the whole column.
	column int
	below  string

	// found is true once a row of the file has had the path. Until then, beside is the keys where it first broke off.
	found  bool
	beside []string

	unquoted, folded, wanted []byte
}

// addPaths adds a field for each column that paths lead into. Its type tells a typed reader what each member is
// to become, while its converter takes the column as it is.
func (e *Emitter) addPaths() {
	for i := range e.wanted {
		name, below, isPath := e.Fields[i].Path()
		if !isPath {
			continue
		}
		column := slices.IndexFunc(e.Spec.Fields[e.wanted:], func(f Field) bool { return f.Source == name && hasRoom(f.Type, below) })
		if column < 0 {
			column = len(e.Fields) - e.wanted
			e.addField(e.Fields[i].Name, name, value.Of(value.Struct))
			e.converters[e.wanted+column] = e.follow(value.NewOuterConverter())
		}
		addMember(&e.Spec.Fields[e.wanted+column].Type, below, e.Spec.Fields[i].Type)
		e.paths[i] = &nestedPath{e: e, column: e.wanted + column, below: below}
	}
}

func (p *nestedPath) start() { p.found, p.beside = false, nil }

func (p *nestedPath) fill(row Cells, to *value.Converter, out *value.Value) error {
	whole, err := p.e.addedValue(row, p.column)
	if err != nil {
		return &originError{err, row.AppendSource(nil, p.column)}
	}
	if whole.State != value.Present {
		*out = value.Value{State: whole.State}
		return nil
	}
	raw := whole.Bytes
	for below := p.below; below != ""; {
		if raw[0] != '{' {
			if raw[0] == 'n' {
				out.State = value.Null
			} else if !p.found && p.beside == nil {
				p.beside = []string{strings.TrimSuffix(p.e.Fields[p.column].Source+"."+strings.TrimSuffix(p.below, below), ".")}
			}
			return nil
		}
		object := raw
		raw, below = p.member(object, below)
		if raw == nil {
			p.noteKeys(object)
			return nil
		}
	}
	p.found = true
	if err := to.JSON(out, raw); err != nil {
		return &originError{err, AppendJSONSource(nil, raw)}
	}
	return nil
}

// member follows the path one step. A key that is the whole path wins, then its first part, and then one that folds as that does.
func (p *nestedPath) member(object []byte, path string) (raw []byte, below string) {
	first, below, _ := strings.Cut(path, ".")
	var exact bool
	for parts := jsonwalk.Open(object); ; {
		quoted := parts.Next()
		if quoted == nil {
			break
		}
		name, member := jsonwalk.Unquote(&p.unquoted, quoted), parts.Next()
		if string(name) == path {
			return member, ""
		} else if string(name) == first {
			raw, exact = member, true
		}
	}
	if exact {
		return raw, below
	}
	p.wanted = value.AppendFoldedName(p.wanted[:0], []byte(first))
	parts := jsonwalk.Open(object)
	for quoted := parts.Next(); quoted != nil; quoted = parts.Next() {
		member := parts.Next()
		p.folded = value.AppendFoldedName(p.folded[:0], jsonwalk.Unquote(&p.unquoted, quoted))
		if string(p.folded) == string(p.wanted) {
			return member, below
		}
	}
	return nil, ""
}

func (p *nestedPath) noteKeys(object []byte) {
	if p.found || p.beside != nil {
		return
	}
	parts := jsonwalk.Open(object)
	for quoted := parts.Next(); quoted != nil && len(p.beside) <= binding.MaxListed; quoted = parts.Next() {
		p.beside = append(p.beside, string(jsonwalk.Unquote(&p.unquoted, quoted)))
		parts.Next()
	}
}

// checkPaths refuses a path that no row had, where rows had other keys. It would fill its field with nulls.
func (e *Emitter) checkPaths() *txn.Error {
	for i, path := range e.paths {
		field := e.Fields[i]
		mayLack := field.MarksDeletions && !field.InEveryRow || e.Drift.Policy == txn.IgnoreExtra
		if path != nil && !path.found && path.beside != nil && !mayLack {
			return binding.Renamed(field, field.Mapping(), path.beside)
		}
	}
	return nil
}
