package codec

import (
	"bytes"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/depot/depot/internal/txn"
)

// encodingNamed takes the names that browsers do.
func encodingNamed(name string) (encoding.Encoding, error) {
	if name == "" {
		return unicode.UTF8, nil
	}
	named, err := htmlindex.Get(strings.Replace(strings.ToLower(name), "latin-", "latin", 1))
	if err != nil || named == encoding.Replacement {
		return nil, txn.Errorf(txn.InvalidRequest, "Unknown encoding %s; use a name such as utf-8, utf-16le, windows-1252 or shift_jis", txn.Quote(name))
	}
	return named, nil
}

var byteOrderMarks = []struct {
	mark     string
	encoding encoding.Encoding
}{
	{"\xef\xbb\xbf", unicode.UTF8},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// decode turns the content into UTF-8. A byte-order mark overrules the named encoding.
func (in *Input) decode(name string) (io.Reader, error) {
	from, err := encodingNamed(name)
	if err != nil {
		return nil, err
	}
	for _, bom := range byteOrderMarks {
		if in.StartsWith(bom.mark) {
			from = bom.encoding
			_, _ = in.content.Discard(len(bom.mark)) // they are in the buffer
			break
		}
	}
	if from == unicode.UTF8 {
		return in.content, nil
	}
	return transform.NewReader(in.content, strictDecoder{from.NewDecoder(), from}), nil
}

// strictDecoder undoes the library's leniency. Where that puts U+FFFD for bytes that it cannot read,
// this leaves invalid UTF-8, which the row's reader then refuses with its line.
type strictDecoder struct {
	transform.Transformer
	from encoding.Encoding
}

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = d.Transformer.Transform(dst, src, atEOF)
	if at := bytes.Index(dst[:nDst], []byte("\uFFFD")); at >= 0 {
		if again, err := d.from.NewEncoder().Bytes(dst[:nDst]); err != nil || !bytes.Equal(again, src[:nSrc]) {
			dst[at] = 0xff
		}
	}
	return nDst, nSrc, err
}

// BadEncoding is the error for a row that is not valid text.
func BadEncoding() *txn.Error {
	return txn.Errorf(txn.InvalidFile, "The row has bytes that are not valid in the file's encoding; "+
		"save the file as UTF-8, or set formatOptions.encoding (Excel's is often windows-1252)")
}
