package format

// BusyDecoders is how many files are being decoded ahead in the process.
func BusyDecoders() int { return int(busyDecoders.Load()) }

// GaveUp reports whether a file that was decoded ahead had to be decoded again.
func (r *Reader) GaveUp() bool { return r.ahead.off }
