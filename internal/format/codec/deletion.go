package codec

import (
	"bytes"
	"slices"

	"github.com/depot/depot/internal/value"
)

// readDeletion reads the Marker field and the DeletesIf field, and works out whether the row deletes.
func (e *Emitter) readDeletion(row Cells) error {
	marker := &e.Row.Values[e.marker]
	if err := row.Convert(e.marker, e.converters[e.marker], marker); err != nil {
		if e.deletesIf >= 0 && e.Spec.Fields[e.deletesIf].Source == e.Spec.Fields[e.marker].Source {
			*marker = value.Value{State: value.Null} // The request has said that the column holds other words.
		} else if fatal := e.noteFault(row, e.marker, err); fatal != nil {
			return fatal
		}
	}
	e.marked = marker.State == value.Present && marker.Int != 0
	e.deletes = e.marked
	if e.deletesIf < 0 {
		return nil
	}
	deletesIf := &e.Row.Values[e.deletesIf]
	if err := row.Convert(e.deletesIf, e.converters[e.deletesIf], deletesIf); err != nil {
		return e.noteFault(row, e.deletesIf, err)
	}
	if e.Spec.Fields[e.deletesIf].isDeletion(deletesIf) {
		e.deletes, *marker = true, value.Value{State: value.Present, Int: 1}
	}
	return nil
}

func (f *Field) isDeletion(v *value.Value) bool {
	switch {
	case v.State != value.Present:
		return false
	case len(f.DeletesIf) == 0:
		return len(bytes.Trim(v.Bytes, " ")) > 0 // A CSV file that quotes every field writes a null as "".
	}
	return slices.ContainsFunc(f.DeletesIf, func(text string) bool { return text == string(v.Bytes) })
}
