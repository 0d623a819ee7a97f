package xlsx

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/depot/depot/internal/txn"
)

const (
	// maxStreamedPart bounds the unzipped size of a sheet, and of the shared strings.
	maxStreamedPart = 1 << 30
	// maxLoadedPart bounds the parts that are held in memory, such as the styles, and the archive's directory.
	maxLoadedPart = 16 << 20
	blockSize     = 2 << 20
)

// archive is the ZIP file that holds a workbook's parts.
type archive map[string]*zip.File // by lower-case name

func openArchive(content io.ReaderAt, size int64) (archive, error) {
	blocks := &blockReader{from: content, size: size, budget: maxLoadedPart}
	files, err := zip.NewReader(blocks, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, damaged(err)
	}
	blocks.budget = 1 << 62
	parts := archive{}
	for _, file := range files.File {
		parts[partName(file.Name)] = file
	}
	return parts, nil
}

func partName(name string) string {
	return strings.ToLower(path.Clean("/" + strings.ReplaceAll(name, `\`, "/")))
}

// open refuses a part by the size that it claims. Package zip holds it to that claim.
func (a archive) open(name string, limit uint64) (io.Reader, error) {
	file := a[partName(name)]
	switch {
	case file == nil:
		return nil, txn.Errorf(txn.InvalidFile, "The file is a ZIP archive, but not an .xlsx workbook: it lacks %s. Unpack it, or save it as .xlsx", txn.Quote(name))
	case file.UncompressedSize64 > limit:
		return nil, txn.Errorf(txn.LimitExceeded, "The workbook's %s is larger than %d MiB once unzipped; split the workbook, or save it as CSV", txn.Quote(name), limit>>20)
	}
	part, err := file.Open() // holds nothing but memory
	if err != nil {
		return nil, damaged(err)
	}
	return part, nil
}

func (a archive) load(name string, into any) error {
	part, err := a.open(name, maxLoadedPart)
	if err != nil {
		return err
	}
	err = xml.NewDecoder(part).Decode(into)
	if err == nil {
		_, err = io.Copy(io.Discard, part) // the checksum is checked at the end
	}
	return damaged(err)
}

// damaged blames the file for an error that is not yet explained. It is nil for nil.
func damaged(err error) error {
	if _, explained := errors.AsType[*txn.Error](err); explained || err == nil {
		return err
	}
	return txn.Errorf(txn.InvalidFile, "The workbook is cut short or damaged (%v); upload it again", err)
}

// blockReader turns package zip's small reads into few and large ones.
type blockReader struct {
	from   io.ReaderAt
	size   int64
	budget int64 // how much more may be read
	block  []byte
	start  int64
}

func (b *blockReader) ReadAt(p []byte, offset int64) (n int, err error) {
	b.budget -= int64(len(p))
	if b.budget < 0 {
		return 0, txn.Errorf(txn.LimitExceeded, "The workbook's list of parts is larger than %d MiB", maxLoadedPart>>20)
	}
	for n < len(p) {
		at := offset + int64(n)
		if at < 0 || at >= b.size {
			return n, io.EOF
		}
		if at < b.start || at >= b.start+int64(len(b.block)) {
			if b.block == nil {
				b.block = make([]byte, min(blockSize, b.size))
			}
			b.start = at - at%blockSize
			b.block = b.block[:min(blockSize, b.size-b.start)]
			if read, err := b.from.ReadAt(b.block, b.start); read < len(b.block) {
				b.block = b.block[:0]
				return n, err
			}
		}
		n += copy(p[n:], b.block[at-b.start:])
	}
	return n, nil
}
