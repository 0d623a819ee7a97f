package xlsx

import (
	"archive/zip"
	"bytes"
	"errors"
	"sync"

	"github.com/xuri/excelize/v2"
)

// sheetPart is where an export's rows go.
const sheetPart = "xl/worksheets/sheet1.xml"

// template is all of an export but its sheet.
type template struct {
	parts  []*zip.File
	size   int64
	styles struct{ date, datetime, quoted int }
}

var exportTemplate = sync.OnceValues(func() (*template, error) {
	var t template
	var errs [3]error
	book := excelize.NewFile()
	t.styles.date, errs[0] = book.NewStyle(&excelize.Style{CustomNumFmt: new("yyyy-mm-dd")})
	t.styles.datetime, errs[1] = book.NewStyle(&excelize.Style{CustomNumFmt: new("yyyy-mm-dd hh:mm:ss")})
	t.styles.quoted, errs[2] = book.NewStyle(&excelize.Style{NumFmt: 49}) // text
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	book.Styles.CellXfs.Xf[t.styles.quoted].QuotePrefix = new(true)
	zipped, err := book.WriteToBuffer()
	if err != nil {
		return nil, err
	}
	t.size = int64(zipped.Len())
	archive, err := zip.NewReader(bytes.NewReader(zipped.Bytes()), t.size)
	if err != nil {
		return nil, err
	}
	for _, part := range archive.File {
		if part.Name != sheetPart {
			t.parts = append(t.parts, part)
		}
	}
	return &t, nil
})
