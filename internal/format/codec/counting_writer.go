package codec

import "io"

// CountingWriter counts the bytes that reach To.
type CountingWriter struct {
	To   io.Writer
	Size int64
}

func (w *CountingWriter) Write(p []byte) (int, error) {
	n, err := w.To.Write(p)
	w.Size += int64(n)
	return n, err
}
