package xlsx

import (
	"bufio"
	"fmt"
	"os"
	"slices"

	"github.com/depot/depot/internal/txn"
)

const (
	maxSharedStrings = 10_000_000
	// sharedInMemory is how much of the strings is not put on disk. They come in the order of first use,
	// so those that repeat most are among these.
	sharedInMemory = 16 << 20
)

// sharedStrings is the texts that cells refer to by number.
type sharedStrings struct {
	ends     []uint32 // offsets in memory, and past its end in overflow
	memory   []byte
	overflow *os.File
}

func (s *sharedStrings) load(parts archive, name string) error {
	part, err := parts.open(name, maxStreamedPart)
	if err != nil {
		return err
	}
	xml, disk := newTokens(part), bufio.NewWriter(nil)
	var item content
	for size := 0; ; {
		if _, found, err := xml.seek("si", "sst"); err != nil {
			return err
		} else if !found {
			return diskFailure(disk.Flush())
		}
		if len(s.ends) == maxSharedStrings {
			return txn.Errorf(txn.LimitExceeded, "The workbook has more than %d different texts; split it, or save it as CSV", maxSharedStrings)
		}
		if item, err = xml.appendContent(item.text[:0], "si"); err != nil {
			return err
		}
		size += len(item.text)
		s.ends = append(s.ends, uint32(size)) //nolint:gosec // It is at most maxStreamedPart.
		if size <= sharedInMemory {
			s.memory = append(s.memory, item.text...)
			continue
		}
		if s.overflow == nil {
			if s.overflow, err = os.CreateTemp("", "depot-*.strings"); err != nil {
				return diskFailure(err)
			}
			_ = os.Remove(s.overflow.Name()) // where the system allows it, a crash then leaves nothing behind
			disk.Reset(s.overflow)
		}
		_, _ = disk.Write(item.text) // Flush reports a failure
	}
}

func (s *sharedStrings) appendText(dst []byte, index int) ([]byte, error) {
	if index < 0 || index >= len(s.ends) {
		return dst, damaged(fmt.Errorf("it has no text number %d", index))
	}
	start, end := 0, int(s.ends[index])
	if index > 0 {
		start = int(s.ends[index-1])
	}
	if end <= len(s.memory) {
		return append(dst, s.memory[start:end]...), nil
	}
	grown := slices.Grow(dst, end-start)[:len(dst)+end-start]
	_, err := s.overflow.ReadAt(grown[len(dst):], int64(start-len(s.memory)))
	return grown, diskFailure(err)
}

func (s *sharedStrings) close() {
	if s.overflow != nil {
		_, _ = s.overflow.Close(), os.Remove(s.overflow.Name())
	}
}

func diskFailure(err error) error {
	if err == nil {
		return nil
	}
	return txn.Transient(txn.Resources, err)
}
