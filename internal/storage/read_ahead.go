package storage

import "context"

// filesAhead bounds the requests for small files, which cost more than their bytes do.
const filesAhead = 96

// readAhead fetches what one Each will read next, in parallel, since S3 is slow to answer and limits each connection.
// Parts are requested strictly in reading order, so the one that is needed next always has room.
// Only the reader's goroutine uses it.
type readAhead struct {
	ctx   context.Context
	store *Store

	// window starts with the file being visited. All but its last are requested to their ends.
	window   []*File
	unopened []Object
	held     int64
	// sequential is whether large files are being read from start to end. A Parquet reader skips most of one.
	sequential bool
}

// part is a small file, or a range of a large one.
type part struct {
	offset int64
	data   []byte
	// pooled is the buffer behind data, or nil for a small file.
	pooled *[]byte

	done chan struct{}
	// err counts only once the reader gets here, so that an earlier bad row is reported first.
	err error
}

func (p *part) wait() error {
	<-p.done
	return p.err
}

func (p *part) fetched() bool {
	select {
	case <-p.done:
		return p.err == nil
	default:
		return false
	}
}

func (r *readAhead) current() *File {
	r.request()
	return r.window[0]
}

// request starts as many parts as there is room for.
func (r *readAhead) request() {
	for len(r.window) == 0 || r.requestRest(r.window[len(r.window)-1]) {
		if len(r.unopened) == 0 || len(r.window) == filesAhead {
			return
		}
		object := r.unopened[0]
		ctx, cancel := context.WithCancel(r.ctx)
		r.window = append(r.window, &File{ctx: ctx, cancel: cancel, backend: r.store.backend(object.URI), object: object, ahead: r})
		r.unopened = r.unopened[1:]
	}
}

// requestRest reports whether all of the file is now requested.
func (r *readAhead) requestRest(file *File) bool {
	buffers := r.store.buffers
	if file.small() {
		if len(file.parts) == 0 && buffers.reserve(r.held, file.Size()) {
			r.held += file.Size()
			file.start(&part{data: make([]byte, file.Size())})
		}
		return len(file.parts) > 0
	}
	for r.sequential && file.splittable() && file.requested < file.Size() && buffers.reserve(r.held, buffers.rangeSize) {
		r.held += buffers.rangeSize
		pooled, _ := buffers.ranges.Get().(*[]byte)
		file.start(&part{offset: file.requested, data: (*pooled)[:min(buffers.rangeSize, file.Size()-file.requested)], pooled: pooled})
	}
	return file.requested == file.Size()
}

func (f *File) start(p *part) {
	p.done = make(chan struct{})
	f.parts, f.requested = append(f.parts, p), f.requested+int64(len(p.data))
	go func() {
		defer close(p.done)
		p.err = f.fill(f.ctx, p.data, p.offset)
	}()
}

// releaseFirst frees a file's first part, once nothing writes to it.
func (r *readAhead) releaseFirst(file *File) {
	first, buffers := file.parts[0], r.store.buffers
	<-first.done
	size := int64(len(first.data))
	if first.pooled != nil {
		size = buffers.rangeSize
		buffers.ranges.Put(first.pooled)
	}
	buffers.release(r.held, size)
	r.held -= size
	file.parts[0] = nil
	file.parts = file.parts[1:]
}

// advance drops the current file, with whatever was not read of it.
func (r *readAhead) advance() {
	file := r.window[0]
	file.cancel()
	for len(file.parts) > 0 {
		r.releaseFirst(file)
	}
	if !file.small() && file.position < file.Size() {
		r.sequential = false
	}
	r.window[0] = nil
	r.window = r.window[1:]
}

// close returns once every request has ended.
func (r *readAhead) close() {
	for len(r.window) > 0 {
		r.advance()
	}
}
