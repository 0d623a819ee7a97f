package xlsx

import (
	"encoding/xml"
	"io"

	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
)

// tokens streams a large part. The decoder holds a whole token in memory, so each row or string has an allowance of bytes.
type tokens struct {
	decoder *xml.Decoder
	limited io.LimitedReader
}

func newTokens(part io.Reader) *tokens {
	t := &tokens{limited: io.LimitedReader{R: part}}
	t.decoder = xml.NewDecoder(&t.limited)
	return t
}

func (t *tokens) next() (xml.Token, error) {
	token, err := t.decoder.RawToken()
	if err != nil && t.limited.N <= 0 {
		return nil, codec.RowTooLarge()
	}
	return token, damaged(err)
}

// seek renews the allowance and finds the next element of that name. At the end of parent it reports false.
func (t *tokens) seek(name, parent string) (start xml.StartElement, found bool, err error) {
	t.limited.N = txn.MaxRowBytes
	for {
		token, err := t.next()
		if err != nil {
			return start, false, err
		}
		switch element := token.(type) {
		case xml.StartElement:
			if element.Name.Local == name {
				return element, true, nil
			}
		case xml.EndElement:
			if element.Name.Local == parent {
				_, err := io.Copy(io.Discard, t.limited.R) // the checksum is checked at the end
				return start, false, damaged(err)
			}
		}
	}
}

// content is what a cell or a shared string holds.
type content struct {
	text              []byte
	hasValue, formula bool
}

// appendContent reads to the end of the open element, whose name it is given. It joins the runs of rich
// text, and leaves out their pronunciation guides.
func (t *tokens) appendContent(dst []byte, name string) (content, error) {
	c := content{text: dst}
	var inText, inGuide bool
	for {
		token, err := t.next()
		if err != nil {
			return c, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			switch token.Name.Local {
			case "v", "t":
				inText, c.hasValue = !inGuide, true
			case "f":
				c.formula = true
			case "rPh":
				inGuide = true
			}
		case xml.CharData:
			if inText {
				c.text = append(c.text, token...)
			}
		case xml.EndElement:
			inText, inGuide = false, inGuide && token.Name.Local != "rPh"
			if token.Name.Local == name {
				c.text = append(c.text[:len(dst)], unescape(c.text[len(dst):])...)
				return c, nil
			}
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name && a.Name.Space == "" {
			return a.Value
		}
	}
	return ""
}
