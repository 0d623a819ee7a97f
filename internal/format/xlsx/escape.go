package xlsx

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// A workbook spells a character that XML cannot hold as _x0001_.
var (
	escapes     = regexp.MustCompile(`(_x[0-9a-fA-F]{4}_)+`)
	escapeStart = regexp.MustCompile(`^_x[0-9a-fA-F]{4}`)
)

func appendEscaped(dst, text []byte) []byte {
	for at, r := range string(text) {
		switch {
		case r == '&' || r == '<' || r == '>' || r == '\r':
			dst = fmt.Appendf(dst, "&#%d;", r)
		case r < ' ' && r != '\t' && r != '\n', r == 0xFFFE, r == 0xFFFF, r == '_' && escapeStart.Match(text[at:]):
			dst = fmt.Appendf(dst, "_x%04X_", r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

func unescape(text []byte) []byte {
	if !bytes.Contains(text, []byte("_x")) {
		return text
	}
	return escapes.ReplaceAllFunc(text, func(run []byte) []byte {
		var units []uint16
		for ; len(run) > 0; run = run[len("_x000D_"):] {
			unit, _ := strconv.ParseUint(string(run[2:6]), 16, 16) // the pattern has checked it
			units = append(units, uint16(unit))
		}
		return []byte(string(utf16.Decode(units)))
	})
}
