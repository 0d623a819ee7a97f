package value

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"

	"github.com/depot/depot/internal/txn"
)

// hexPrefix starts bytes as Postgres writes them. No Base64 has a backslash.
const hexPrefix = `\x`

const setBinary = "set formatOptions.binary to HEX or BASE64"

// binaryStyle is what a column's values have shown about how it spells bytes.
type binaryStyle struct {
	prefixed bool // a value has started with hexPrefix
	base64   bool // a value has been read as Base64
	proven   bool // one of those could have been nothing else
	// doubtful is the first cell that was read as Base64 and may be hex, in quotes.
	doubtful string
}

// Finish refuses a column whose values, now that all are known, have two readings.
func (c *Converter) Finish() error {
	if s := &c.binaryStyle; s.doubtful != "" && !s.proven {
		return fmt.Errorf("the column's values, such as %s, read as both hex and Base64; %s", s.doubtful, setBinary)
	}
	return c.separators.check()
}

// fromBinaryCell is fromBinaryText where Base64 is not the custom, as it is in JSON. Rows stream, so a
// cell with two readings is taken for Base64 until Finish.
func (c *Converter) fromBinaryCell(out *Value, text []byte) error {
	err := c.fromBinaryText(out, text)
	if s := &c.binaryStyle; err == nil && c.locale.Binary == "" && !s.proven && s.doubtful == "" && looksLikeHex(text) {
		s.doubtful = quote(text)
	}
	return err
}

func (c *Converter) fromBinaryText(out *Value, text []byte) error {
	c.willLearn()
	prefixed := bytes.HasPrefix(text, []byte(hexPrefix))
	switch s := &c.binaryStyle; {
	case len(bytes.TrimRight(text, "=")) == 0:
		return c.setDecoded(out, nil)
	case c.locale.Binary == txn.Hex:
		return c.fromHex(out, text)
	case c.locale.Binary == txn.Base64:
		return c.fromBase64(out, text)
	case prefixed && s.base64, !prefixed && s.prefixed:
		return fmt.Errorf(`%s is spelled unlike the column's earlier values, as only some start with \x; write them all one way, or %s`, quote(text), setBinary)
	case prefixed:
		s.prefixed = true
		return c.fromHex(out, text)
	case !looksLikeHex(text):
		err := c.fromBase64(out, text)
		s.base64, s.proven = s.base64 || err == nil, s.proven || err == nil && !isNullWord(text)
		return err
	case len(text)%4 != 0: // Base64 only if its padding was left off
		return fmt.Errorf("%s looks like hex, and not like Base64; %s", quote(text), setBinary)
	default:
		s.base64 = true
		return c.fromBase64(out, text)
	}
}

// isNullWord finds what tools write for no value. It is valid Base64, but says nothing about its column.
func isNullWord(text []byte) bool {
	for _, word := range [...]string{"null", "none", "nan", "na", "n/a", "nil"} {
		if bytes.EqualFold(text, []byte(word)) {
			return true
		}
	}
	return false
}

// looksLikeHex does not count the digits, so that hex which was cut short is not taken for Base64.
func looksLikeHex(text []byte) bool {
	digits, _ := bytes.CutPrefix(text, []byte("0x"))
	for _, b := range digits {
		if !isDigit(b) && toLower(b)-'a' > 'f'-'a' {
			return false
		}
	}
	return len(text) > 0
}

// fromHex takes digits that are bare, or follow Postgres's \x or MySQL's 0x.
func (c *Converter) fromHex(out *Value, text []byte) error {
	digits, found := bytes.CutPrefix(text, []byte(hexPrefix))
	if !found {
		digits, _ = bytes.CutPrefix(text, []byte("0x"))
	}
	decoded, err := hex.AppendDecode(c.scalar[:0], digits)
	if err != nil {
		return fmt.Errorf("%s is not hex, with two digits for each byte", quote(text))
	}
	return c.setDecoded(out, decoded)
}

// fromBase64 takes either alphabet, with or without padding.
func (c *Converter) fromBase64(out *Value, text []byte) error {
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	decoded, err := encoding.AppendDecode(c.scalar[:0], bytes.TrimRight(text, "="))
	if err != nil {
		return fmt.Errorf("%s is not Base64", quote(text))
	}
	return c.setDecoded(out, decoded)
}

func (c *Converter) setDecoded(out *Value, decoded []byte) error {
	if len(decoded) == 0 {
		return out.setBytes([]byte{}) // drivers take nil for null
	}
	c.scalar = decoded
	return out.setBytes(decoded)
}
