package xlsx

import (
	"io"
	"path"
	"strings"

	"github.com/depot/depot/internal/binding"
	"github.com/depot/depot/internal/format/codec"
	"github.com/depot/depot/internal/txn"
)

// workbook is what is needed to make sense of a sheet's cells.
type workbook struct {
	date1904 bool
	// uncalculated says that a library wrote the formulas, and left Excel to work them out.
	uncalculated bool
	styles       []style
	strings      sharedStrings
}

type workbookXML struct {
	Properties struct {
		Date1904 bool `xml:"date1904,attr"`
	} `xml:"workbookPr"`
	Calculation struct {
		OnLoad bool `xml:"fullCalcOnLoad,attr"`
	} `xml:"calcPr"`
	Sheets []struct {
		Name  string `xml:"name,attr"`
		State string `xml:"state,attr"`
		Link  string `xml:"id,attr"`
	} `xml:"sheets>sheet"`
}

// links is the parts that one part refers to.
type links struct {
	Links []link `xml:"Relationship"`
}

type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

func (a archive) linksOf(part string) (found links, err error) {
	folder, name := path.Split(part)
	err = a.load(folder+"_rels/"+name+".rels", &found)
	for i, l := range found.Links {
		if !path.IsAbs(l.Target) {
			found.Links[i].Target = path.Join(folder, l.Target)
		}
	}
	return found, err
}

// target is the first part of a kind, or "". An id narrows the choice.
func (l links) target(kind, id string) string {
	for _, link := range l.Links {
		if path.Base(link.Type) == kind && (id == "" || id == link.ID) {
			return link.Target
		}
	}
	return ""
}

// withSheet calls read with the sheet of that name or, for "", the first that is visible.
func withSheet(in *codec.Input, name string, read func(*sheet) error) error {
	if err := in.Open(); err != nil {
		return err
	}
	switch {
	case in.StartsWith(codec.OldExcel.Magic):
		return txn.Errorf(txn.InvalidFile, "The file is not XLSX: it is %s", codec.OldExcel.Advice)
	case !in.StartsWith(magic):
		return txn.Errorf(txn.InvalidFile, "The file is not XLSX; check the format, or narrow the files with inputSuffix")
	}
	return in.RandomAccess(func(content io.ReaderAt, size int64) error {
		parts, err := openArchive(content, size)
		if err != nil {
			return err
		}
		var book workbook
		defer book.strings.close()
		rows, err := book.open(parts, name)
		if err != nil {
			return err
		}
		return read(rows)
	})
}

func (w *workbook) open(parts archive, sheetName string) (*sheet, error) {
	root, err := parts.linksOf("")
	if err != nil {
		return nil, err
	}
	main := root.target("officeDocument", "")
	if !strings.HasPrefix(path.Base(strings.ToLower(main)), "workbook") || path.Ext(main) != ".xml" {
		return nil, txn.Errorf(txn.InvalidFile, "The file is an Office document, but not an .xlsx workbook; save it as one")
	}
	var described workbookXML
	if err := parts.load(main, &described); err != nil {
		return nil, err
	}
	w.date1904, w.uncalculated = described.Properties.Date1904, described.Calculation.OnLoad
	linked, err := parts.linksOf(main)
	if err != nil {
		return nil, err
	}
	target, err := described.choose(sheetName, linked)
	if err != nil {
		return nil, err
	}
	content, err := parts.open(target, maxStreamedPart)
	if err != nil {
		return nil, err
	}
	if part := linked.target("styles", ""); part != "" {
		if w.styles, err = loadStyles(parts, part); err != nil {
			return nil, err
		}
	}
	if part := linked.target("sharedStrings", ""); part != "" {
		if err := w.strings.load(parts, part); err != nil {
			return nil, err
		}
	}
	return &sheet{book: w, xml: newTokens(content)}, nil
}

// choose ignores case, as Excel does, and passes over sheets that are only a chart.
func (w *workbookXML) choose(name string, linked links) (part string, err error) {
	var names []string
	for _, s := range w.Sheets {
		part = linked.target("worksheet", s.Link)
		if part == "" {
			continue
		}
		if name == "" && (s.State == "" || s.State == "visible") || name != "" && strings.EqualFold(name, s.Name) {
			return part, nil
		}
		names = append(names, s.Name)
	}
	wanted := "visible sheet"
	if name != "" {
		wanted = "sheet " + txn.Quote(name)
	}
	return "", txn.Errorf(txn.InvalidFile, "The workbook has no %s. It has %s; set formatOptions.sheet to one of them", wanted, binding.List(names))
}
