package format

import "slices"

// BusyDecoders is how many files are being decoded ahead in the process.
func BusyDecoders() int { return int(busyDecoders.Load()) }

// GaveUp reports whether a file that was decoded ahead had to be decoded again.
func (r *Reader) GaveUp() bool { return r.ahead.off }

// DecodersWait reports whether all of the Reader's decoders have filled their batches.
func (r *Reader) DecodersWait() bool {
	return !slices.ContainsFunc(r.ahead.started, func(d *decoding) bool { return len(d.batches) < batchesAhead })
}
