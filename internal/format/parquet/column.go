package parquet

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/depot/depot/internal/txn"
)

// maxPageBytes bounds the pages that are held at once, one and a dictionary for each wanted column.
// Most writers aim for 1 MiB a page; DuckDB goes up to 100.
const maxPageBytes = 512 << 20

// scanState is what the columns of a scan share.
type scanState struct {
	codecs        *codecs
	held, maxHeld int
	// zoneGiven says that formatOptions.timeZone is set.
	zoneGiven bool
}

// column steps through the entries of one leaf. An entry is two levels and, if it is defined, a value.
type column struct {
	element *element
	shared  *scanState
	input   chunkInput
	codec   format.CompressionCodec

	// The entry that peek has read and take has not.
	peeked                 bool
	repetition, definition int

	inChunk, inPage          int64 // entries yet to be peeked
	repetitions, definitions hybrid
	values                   decoder
	page                     []byte
	dictionary               dictionary
	reserved                 [2]int // of shared.held, for page and dictionary
}

func (c *column) start(input chunkInput, metadata *chunkMetadata) {
	c.input, c.codec, c.inChunk, c.inPage, c.peeked = input, metadata.Codec, metadata.NumValues, 0, false
	c.dictionary.count = 0
}

func (c *column) exhausted() bool { return !c.peeked && c.inChunk <= 0 && c.inPage == 0 }

// peek reads the next entry's levels. It may load a page, and so ends the life of the last value.
func (c *column) peek() error {
	if c.peeked {
		return nil
	}
	for c.inPage == 0 {
		if err := c.nextPage(); err != nil {
			return err
		}
	}
	c.inPage, c.inChunk, c.peeked = c.inPage-1, c.inChunk-1, true
	if c.element.repeats > 0 {
		c.repetition = c.repetitions.next()
		if uint(c.repetition) > uint(c.element.repeats) {
			return c.damaged()
		}
	}
	if c.element.defined > 0 {
		c.definition = c.definitions.next()
		if uint(c.definition) > uint(c.element.defined) {
			return c.damaged()
		}
	}
	return nil
}

// take consumes an entry, and returns its value as PLAIN would store it, without a length.
func (c *column) take() (raw []byte, there bool, err error) {
	if err := c.peek(); err != nil {
		return nil, false, err
	}
	c.peeked = false
	if c.definition < c.element.defined {
		return nil, false, nil
	}
	raw = c.values.next()
	if raw == nil {
		return nil, false, c.damaged()
	}
	return raw, true, nil
}

func (c *column) damaged() error {
	return damaged("a page of the column %s cannot be read", txn.Quote(c.element.Name))
}

func (c *column) nextPage() error {
	header, err := c.readHeader()
	if err != nil {
		return err
	}
	size, stored := int(header.UncompressedPageSize), int(header.CompressedPageSize)
	if size < 0 || stored < 0 || int64(stored) > c.input.left() {
		return c.damaged()
	}
	if err := c.reserve(header, max(size, stored)); err != nil {
		return err
	}
	if err := c.input.need(stored); err != nil {
		return err
	}
	body := c.input.data[:stored]
	c.input.data = c.input.data[stored:]
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(body) {
		return damaged("a page of the column %s fails its checksum", txn.Quote(c.element.Name))
	}
	switch {
	case header.Type == format.DictionaryPage && header.DictionaryPageHeader.Valid:
		return c.loadDictionary(int(header.DictionaryPageHeader.V.NumValues), body, size)
	case header.Type == format.DataPage && header.DataPageHeader.Valid:
		return c.loadPageV1(&header.DataPageHeader.V, body, size)
	case header.Type == format.DataPageV2 && header.DataPageHeaderV2.Valid:
		return c.loadPageV2(&header.DataPageHeaderV2.V, body, size)
	case header.Type == format.IndexPage:
		return nil
	default:
		return c.damaged()
	}
}

func (c *column) readHeader() (*format.PageHeader, error) {
	// A header is a few dozen bytes, unless its statistics hold whole values.
	for want := 256; want <= 4*txn.MaxRowBytes; want *= 4 {
		if err := c.input.need(want); err != nil {
			return nil, err
		}
		header := new(format.PageHeader)
		size, err := decodeThrift(c.input.data, header)
		if err == nil {
			c.input.data = c.input.data[size:]
			return header, nil
		}
		if !errors.Is(err, io.ErrUnexpectedEOF) || c.input.next == c.input.end {
			break
		}
	}
	return nil, c.damaged()
}

func (c *column) reserve(header *format.PageHeader, size int) error {
	reserved := &c.reserved[0]
	if header.Type == format.DictionaryPage {
		reserved = &c.reserved[1]
	}
	if size > *reserved { // buffers are kept, so only growth counts
		c.shared.held, *reserved = c.shared.held+size-*reserved, size
	}
	if c.shared.held > c.shared.maxHeld {
		return txn.Errorf(txn.LimitExceeded, "The file's pages need more than %d MiB at once; write it with smaller pages or row groups", maxPageBytes>>20)
	}
	return nil
}

func (c *column) inflate(buffer *[]byte, body []byte, size int) ([]byte, error) {
	if c.codec == format.Uncompressed || size == 0 {
		return body[:min(size, len(body))], nil
	}
	*buffer = resize(*buffer, size)
	switch err := c.shared.codecs.inflate(c.codec, *buffer, body); {
	case errors.Is(err, errUnknownCodec):
		return nil, unsupported("is compressed with %s; use Snappy, gzip, zstd, LZ4 or Brotli", c.codec)
	case err != nil:
		return nil, c.damaged()
	}
	return *buffer, nil
}

func (c *column) loadDictionary(count int, body []byte, size int) error {
	data, err := c.inflate(&c.dictionary.data, body, size)
	if err != nil {
		return err
	}
	if c.codec == format.Uncompressed {
		c.dictionary.data = append(c.dictionary.data[:0], data...) // the input's buffer will move on
	} else {
		c.dictionary.data = data
	}
	if !c.dictionary.index(c.element, count) {
		return c.damaged()
	}
	return nil
}

func (c *column) loadPageV1(header *format.DataPageHeader, body []byte, size int) error {
	data, err := c.inflate(&c.page, body, size)
	if err != nil {
		return err
	}
	if c.element.repeats > 0 && header.RepetitionLevelEncoding != format.RLE || c.element.defined > 0 && header.DefinitionLevelEncoding != format.RLE {
		return unsupported("uses the BIT_PACKED levels of the earliest writers; write it again with a current one")
	}
	var repetitions, definitions []byte
	if c.element.repeats > 0 {
		repetitions, data = cutPrefixed(data)
	}
	if c.element.defined > 0 {
		definitions, data = cutPrefixed(data)
	}
	return c.loadPage(header.NumValues, repetitions, definitions, header.Encoding, data)
}

func (c *column) loadPageV2(header *format.DataPageHeaderV2, body []byte, size int) (err error) {
	repetitions, definitions := int(header.RepetitionLevelsByteLength), int(header.DefinitionLevelsByteLength)
	levels := repetitions + definitions
	if repetitions < 0 || definitions < 0 || levels > min(size, len(body)) {
		return c.damaged()
	}
	data := body[levels:]
	if !header.IsCompressed.Valid || header.IsCompressed.V {
		data, err = c.inflate(&c.page, data, size-levels)
		if err != nil {
			return err
		}
	}
	return c.loadPage(header.NumValues, body[:repetitions], body[repetitions:levels], header.Encoding, data)
}

func (c *column) loadPage(count int32, repetitions, definitions []byte, encoding format.Encoding, data []byte) error {
	c.repetitions = hybrid{data: repetitions, width: bits.Len(uint(c.element.repeats))}
	c.definitions = hybrid{data: definitions, width: bits.Len(uint(c.element.defined))}
	c.inPage, c.values = int64(count), newDecoder(c.element, encoding, data, &c.dictionary)
	switch {
	case count < 0 || c.inPage > c.inChunk:
		return c.damaged()
	case c.values == nil:
		return unsupported("stores %s in the encoding %s, which cannot be read; use a plain or dictionary encoding", txn.Quote(c.element.Name), encoding)
	}
	return nil
}

// cutPrefixed cuts off bytes that have their length before them. If they are not all there, both results are nil.
func cutPrefixed(data []byte) (part, rest []byte) {
	if len(data) < 4 {
		return nil, nil
	}
	end := 4 + int64(binary.LittleEndian.Uint32(data))
	if end > int64(len(data)) {
		return nil, nil
	}
	return data[4:end], data[end:]
}
