package value

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value/jsonwalk"
)

func (c *Converter) scalarFromJSON(out *Value, t *Type, raw []byte) error {
	switch first := raw[0]; {
	case first == '"':
		return c.scalarFromText(out, t, jsonwalk.Unquote(&c.unquoted, raw))
	case first == '{' || first == '[':
		return mismatch(t, raw)
	case t.Kind == String && c.locale.Identifies && first != 't' && first != 'f':
		return c.idFromNumber(out, raw)
	case t.Kind.Textual() || t.Kind == Boolean:
		return c.scalarFromText(out, t, raw)
	case first == 't' || first == 'f' || t.Kind == Binary:
		return mismatch(t, raw)
	case t.Kind.Numeric():
		// A JSON number has one reading, whatever the locale.
		if err := c.fromPlain(out, t, raw, raw); err != nil || t.Kind != Integer {
			return err
		}
		return checkDigits(out.Int, raw, raw, false)
	default:
		return c.fromEpoch(out, t.Kind, raw)
	}
}

func (c *Converter) scalarFromText(out *Value, t *Type, text []byte) error {
	switch t.Kind {
	case String:
		return textValue(out, text)
	case Enum:
		return enumValue(out, t, text)
	case Boolean:
		return booleanValue(out, trim(text))
	case Date, Datetime:
		return c.fromDateText(out, t.Kind, trim(text))
	case Binary:
		return c.fromBinaryText(out, trim(text))
	case Integer, Number, Decimal:
		return c.fromNumberText(out, t, trim(text))
	case Array, Map, Struct, Any: // not scalars
	}
	return fmt.Errorf("expected %s, but found the text %s", t.String(), quote(text))
}

var errNUL = errors.New("the text holds a NUL character, which a database cannot store; remove it")

func textValue(out *Value, text []byte) error {
	if bytes.IndexByte(text, 0) >= 0 {
		return errNUL
	}
	return out.setBytes(text)
}

func (t *Type) allows(text []byte) bool {
	for _, allowed := range t.Values {
		if allowed == string(text) {
			return true
		}
	}
	return false
}

func enumValue(out *Value, t *Type, text []byte) error {
	if !t.allows(text) {
		const shown = 20
		list := strings.Join(t.Values[:min(len(t.Values), shown)], ", ")
		if len(t.Values) > shown {
			list += ", ..."
		}
		return fmt.Errorf("%s is not one of %s", quote(text), list)
	}
	return out.setBytes(text)
}

func booleanValue(out *Value, text []byte) error {
	var lower [len("false")]byte
	if len(text) <= len(lower) {
		for i, b := range text {
			lower[i] = toLower(b)
		}
		switch string(lower[:len(text)]) {
		case "true", "t", "yes", "y", "1", "1.0":
			return out.setInt(1)
		case "false", "f", "no", "n", "0", "0.0":
			return out.setInt(0)
		}
	}
	return fmt.Errorf("%s is not a boolean; write true/false, t/f, yes/no, y/n or 1/0", quote(text))
}

// mismatch refuses a JSON value of the wrong kind.
func mismatch(t *Type, raw []byte) error {
	found := quote(raw)
	switch raw[0] {
	case '{':
		found = "an object"
	case '[':
		found = "an array"
	case '"':
		found = "the text " + quote(raw[1:len(raw)-1])
	}
	return fmt.Errorf("expected %s, but found %s", t.String(), found)
}

func quote(text []byte) string { return txn.Quote(string(text[:min(len(text), 1024)])) }
