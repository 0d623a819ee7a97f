package typed

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"github.com/depot/depot/internal/value"
)

// JSON has no bytes, so a nested value is written with an eye on the type that it is to become: bytes
// go in as Base64 where that is binary, and as text elsewhere.

var (
	// ErrNotText is the failure of nested bytes that are neither declared as binary nor text.
	ErrNotText = errors.New("some bytes in it are not valid UTF-8; declare them as binary")
	// ErrInvalidText is the failure of a string that is not text.
	ErrInvalidText = errors.New("the text is not valid UTF-8")
)

var (
	anyType    = value.Of(value.Any)
	binaryType = value.Of(value.Binary)
)

// ElementOf is what the elements of a list or a map are to become, if the whole is to become t.
func ElementOf(t *value.Type) *value.Type {
	switch {
	case t.Element != nil:
		return t.Element
	case t.Kind == value.Binary:
		return t
	default:
		return &anyType
	}
}

// MemberOf is what the member of that name is to become, if the whole is to become t.
func MemberOf(t *value.Type, name string) *value.Type {
	if t.Kind != value.Struct {
		return ElementOf(t)
	}
	folded := value.AppendFoldedName(nil, []byte(name))
	for i := range t.Fields {
		if bytes.Equal(folded, value.AppendFoldedName(nil, []byte(t.Fields[i].Name))) {
			return &t.Fields[i].Type
		}
	}
	return Dropped()
}

// Dropped is the type of a value that nothing wants, so any bytes will do.
func Dropped() *value.Type { return &binaryType }

// AppendNested appends, as JSON, a value of that kind that is to become target.
func AppendNested(dst []byte, kind value.Kind, v value.Value, target value.Kind) []byte {
	if kind == value.Number && target == value.Integer && math.Abs(v.Float) >= value.ExactDoubles && !math.IsInf(v.Float, 0) {
		return strconv.AppendFloat(dst, v.Float, 'f', 1, 64) // the fraction shows that digits may be lost
	}
	return value.AppendJSON(dst, kind, v)
}
