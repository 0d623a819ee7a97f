package codec

// Signature recognizes a file that was mistaken for text.
type Signature struct {
	Magic string
	// Advice says what the file is and what to do. It follows "it is".
	Advice string
}

// unsupported lists what no codec reads.
var unsupported = []Signature{
	{"PK\x03\x04", "a ZIP archive or an Excel workbook; unpack it, or save it as CSV"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook; save it as CSV"},
	{"BZh91AY&SY", "compressed with bzip2; use gzip or zstd"},
	{"\xfd7zXZ", "compressed with xz; use gzip or zstd"},
	{"\x1f\x8b", "compressed twice; compress it once"},
}
