package codec

import (
	"errors"
	"io"
)

// watchedFile remembers a failure to read, whatever the libraries above it make of the error.
type watchedFile struct {
	File
	err error
}

func (f *watchedFile) Read(p []byte) (int, error) {
	if f.err != nil {
		return 0, errUnreadable
	}
	n, err := f.File.Read(p)
	return n, f.watch(err)
}

func (f *watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	return n, f.watch(err)
}

// errUnreadable replaces the real error, which might wrap io.EOF and be taken for the end.
var errUnreadable = errors.New("the file could not be read")

func (f *watchedFile) watch(err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // An error that only wraps io.EOF is a broken connection.
		return err
	}
	if f.err == nil {
		f.err = err
	}
	return errUnreadable
}
