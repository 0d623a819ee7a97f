package value

import (
	"strings"
	"testing"

	"github.com/depot/depot/internal/txn"
)

func TestAColumnOfBytesHasOneReading(t *testing.T) {
	for _, c := range []struct {
		option      txn.BinaryEncoding
		cells, want string
	}{
		{"", `\x00ff \x \xCAFE ====`, `\x00ff \x \xcafe \x`},
		{"", "CAFE AP8= AAAA", `\x080144 \x00ff \x000000`},
		{"", "00FF10A0 CAFE0001", `!such as "00FF10A0", read as both hex and Base64; set formatOptions.binary`},
		{"", "00FF10A0 NULL", "!both hex and Base64"},
		{"", "0xCAFE00", "!both hex and Base64"},
		{"", "00ff10", "!formatOptions.binary"},
		{"", "AP8= 00ff10", "!looks like hex"},
		{"", "00FF10A0 CAFE001", "!looks like hex"},
		{"", `AP8= \x00`, "!one way"},
		{"", `\x00 CAFE`, "!one way"},
		{"", `\x0`, "!not hex"},
		{txn.Hex, `00FF10A0 0xcafe \x01`, `\x00ff10a0 \xcafe \x01`},
		{txn.Hex, "AP8=", "!not hex"},
		{txn.Base64, "CAFE AA", `\x080144 \x00`},
		{txn.Base64, `\x00`, "!not Base64"},
	} {
		converter := NewConverter(Of(Binary))
		converter.Reset(Locale{Binary: c.option})
		var got []string
		var err error
		for cell := range strings.FieldsSeq(c.cells) {
			var v Value
			if err = converter.Text(&v, []byte(cell)); err != nil {
				break
			}
			got = append(got, string(AppendText(nil, Of(Binary), v)))
		}
		if err == nil {
			err = converter.Finish()
		}
		expect(t, Of(String), c.cells, Value{State: Present, Bytes: []byte(strings.Join(got, " "))}, err, c.want)
	}
}
