package storage

// SetRangeSize lets short files have many parts.
func (s *Store) SetRangeSize(size int) { s.buffers = newBuffers(int64(size)) }

// HoldsNothing reports whether all of the shared memory has been given back.
func (s *Store) HoldsNothing() bool {
	all := sharedRanges * s.buffers.rangeSize
	if !s.buffers.shared.TryAcquire(all) {
		return false
	}
	s.buffers.shared.Release(all)
	return true
}
