package codec

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/depot/depot/internal/txn"
)

// BufferSize is how much is read or written at a time.
const BufferSize = 64 << 10

// Input is the file that is being read. It reuses its buffers for the next.
type Input struct {
	// Signatures are those of the formats that Text refuses, with advice.
	Signatures []Signature

	file         watchedFile
	content      *bufio.Reader // nil until Open
	compressed   bool
	raw          *bufio.Reader
	decompressor decompressor
}

// Reset starts on a file.
func (in *Input) Reset(file File) {
	in.file, in.content, in.compressed = watchedFile{File: file}, nil, false
	in.decompressor.sinceRow, in.decompressor.failed = 0, false
}

// BeFrugal makes the input keep to Spec.Frugal, if its files are no larger than FrugalRow. Its user calls EndRow after each row.
func (in *Input) BeFrugal() { in.decompressor.frugal = true }

// EndRow reports whether the content has been sound so far. A decoder may have read past a failure without saying so yet.
func (in *Input) EndRow() (sound bool) {
	in.decompressor.sinceRow = 0
	return !in.decompressor.failed
}

// File is the file as it is stored.
func (in *Input) File() File { return &in.file }

// Err is the file's own failure to be read, whatever a decoder made of it.
func (in *Input) Err() error { return in.file.err }

// Open starts to stream the content, decompressed if need be. A second call does nothing.
func (in *Input) Open() error {
	if in.content != nil {
		return nil
	}
	if in.raw == nil {
		in.raw = bufio.NewReaderSize(nil, BufferSize)
	}
	in.raw.Reset(&in.file)
	content, err := in.decompressor.open(in.raw)
	in.content, in.compressed = content, content != in.raw
	return err
}

// StartsWith reports whether the content of an open input starts with magic.
func (in *Input) StartsWith(magic string) bool {
	head, _ := in.content.Peek(len(magic))
	return string(head) == magic
}

// Content streams the bytes of an open input.
func (in *Input) Content() io.Reader { return in.content }

// Text opens the content as UTF-8, which the caller has yet to validate.
func (in *Input) Text(spec Spec) (io.Reader, error) {
	if err := in.Open(); err != nil {
		return nil, err
	}
	for _, signatures := range [][]Signature{in.Signatures, unsupported} {
		for _, s := range signatures {
			if in.StartsWith(s.Magic) {
				return nil, txn.Errorf(txn.InvalidFile, "The file is not %s: it is %s", spec.Format, s.Advice)
			}
		}
	}
	return in.decode(spec.Options.Encoding)
}

// RandomAccess calls read with the content of an open input, for a format that is read from its end.
// A file that was compressed as a whole is unpacked to disk first.
func (in *Input) RandomAccess(read func(content io.ReaderAt, size int64) error) error {
	if !in.compressed {
		return read(&in.file, in.file.Size())
	}
	unpacked, err := os.CreateTemp("", "depot-*.unpacked")
	if err != nil {
		return txn.Transient(txn.Resources, err)
	}
	defer func() { _, _ = unpacked.Close(), os.Remove(unpacked.Name()) }()
	_ = os.Remove(unpacked.Name()) // where the system allows it, a crash then leaves nothing behind
	size, err := io.Copy(unpacked, in.content)
	if _, local := errors.AsType[*fs.PathError](err); local {
		return txn.Transient(txn.Resources, err)
	}
	if err != nil {
		return err
	}
	return read(unpacked, size)
}
