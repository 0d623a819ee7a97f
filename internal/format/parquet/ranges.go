package parquet

import (
	"cmp"
	"io"
	"slices"
)

const (
	// readAhead is about how much of a file is held at once, over all wanted columns.
	readAhead = 16 << 20
	// maxGap is the most that is fetched and thrown away to save a request.
	maxGap  = 32 << 10
	minStep = 256 << 10
)

// span is a range of the file.
type span struct {
	start, end int64
	data       []byte
}

func (s *span) holds(other span) bool { return s.start <= other.start && other.end <= s.end }

// ranges fetches the wanted columns in few requests. Small row groups are fetched several at a time,
// and in a large one each column is fetched in steps.
type ranges struct {
	file   io.ReaderAt
	tail   span
	held   []span // in order
	buffer []byte // behind held
	ahead  int    // how many more row groups held covers
}

func (r *ranges) open(file io.ReaderAt, size int64) error {
	r.file, r.held, r.ahead = file, nil, 0
	r.tail = span{start: max(0, size-tailSize), end: size, data: resize(r.tail.data, int(min(size, tailSize)))}
	return readFull(file, r.tail.data, r.tail.start)
}

func (r *ranges) read(start, length int64) ([]byte, error) {
	if start >= r.tail.start {
		return r.tail.data[start-r.tail.start:][:length], nil
	}
	data := make([]byte, length)
	return data, readFull(r.file, data, start)
}

func readFull(file io.ReaderAt, into []byte, offset int64) error {
	n, err := file.ReadAt(into, offset)
	if n == len(into) {
		return nil
	}
	return cmp.Or(err, io.ErrUnexpectedEOF)
}

func resize(buffer []byte, size int) []byte {
	if size > cap(buffer) {
		return make([]byte, size)
	}
	return buffer[:size]
}

func (r *ranges) spanOf(chunk *columnChunk) (s span, ok bool) {
	s.start = chunk.MetaData.DataPageOffset
	if dictionary := chunk.MetaData.DictionaryPageOffset; dictionary > 0 && dictionary < s.start {
		s.start = dictionary
	}
	s.end = s.start + chunk.MetaData.TotalCompressedSize
	return s, 0 <= s.start && s.start <= s.end && s.end <= r.tail.end
}

// attach starts each column on its chunk in the first of groups.
func (r *ranges) attach(groups []rowGroup, columns []*column) error {
	if r.ahead == 0 {
		if err := r.fetch(groups, columns); err != nil {
			return err
		}
	}
	r.ahead = max(0, r.ahead-1)
	for _, c := range columns {
		chunk := &groups[0].Columns[c.element.leaf]
		s, ok := r.spanOf(chunk)
		switch {
		case chunk.FilePath != "":
			return unsupported("only describes other files; leave it out with inputPattern")
		case chunk.EncryptedColumnMetadata != nil:
			return unsupported("has an encrypted column; leave encryption to S3")
		case !ok:
			return damaged("a column lies outside the file")
		}
		in := chunkInput{file: r.file, next: s.start, end: s.end, step: max(minStep, readAhead/len(columns)), buffer: c.input.buffer}
		holder := &r.tail
		if i, _ := slices.BinarySearchFunc(r.held, s.end, func(h span, end int64) int { return cmp.Compare(h.end, end) }); i < len(r.held) && !holder.holds(s) {
			holder = &r.held[i]
		}
		if holder.holds(s) {
			in.data, in.next = holder.data[s.start-holder.start:s.end-holder.start], s.end
		}
		c.start(in, &chunk.MetaData)
	}
	return nil
}

// fetch reads the columns' chunks in as many of groups as fit.
func (r *ranges) fetch(groups []rowGroup, columns []*column) error {
	var spans []span
	var total int64
	for g := range groups {
		if groups[g].NumRows == 0 {
			continue
		}
		before := len(spans)
		for _, c := range columns {
			if s, ok := r.spanOf(&groups[g].Columns[c.element.leaf]); ok && !r.tail.holds(s) {
				spans, total = append(spans, s), total+s.end-s.start
			}
		}
		if total > readAhead {
			spans = spans[:before]
			break
		}
		r.ahead++
	}
	r.held, total = merge(spans)
	r.buffer = resize(r.buffer, int(total))
	free := r.buffer
	for i := range r.held {
		s := &r.held[i]
		s.data, free = free[:s.end-s.start], free[s.end-s.start:]
		if err := readFull(r.file, s.data, s.start); err != nil {
			return err
		}
	}
	return nil
}

// merge joins spans that lie close together, until the gaps come to readAhead.
func merge(spans []span) (merged []span, total int64) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var wasted int64
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.start-merged[last].end <= min(maxGap, readAhead-wasted) {
			wasted += max(0, s.start-merged[last].end)
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	for _, s := range merged {
		total += s.end - s.start
	}
	return merged, total
}

// chunkInput is what is left of a column chunk: data, and then the file from next to end.
type chunkInput struct {
	data      []byte
	file      io.ReaderAt
	next, end int64
	step      int
	buffer    []byte
}

func (in *chunkInput) left() int64 { return int64(len(in.data)) + in.end - in.next }

// need makes data at least size long, or all that is left.
func (in *chunkInput) need(size int) error {
	if len(in.data) >= size || in.next == in.end {
		return nil
	}
	in.buffer = resize(in.buffer, int(min(int64(max(size, in.step)), in.left())))
	fresh := in.buffer[copy(in.buffer, in.data):]
	in.data, in.next = in.buffer, in.next+int64(len(fresh))
	return readFull(in.file, fresh, in.next-int64(len(fresh)))
}
