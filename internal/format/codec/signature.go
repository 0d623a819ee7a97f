package codec

// Signature recognizes a file that was mistaken for text.
type Signature struct {
	Magic string
	// Advice says what the file is and what to do. It follows "it is".
	Advice string
}

// OldExcel is the container of .xls files, and of any workbook that has a password.
var OldExcel = Signature{"\xd0\xcf\x11\xe0", "an .xls workbook, or one with a password; save it as .xlsx with none, or as CSV"}

// unsupported lists what no codec reads.
var unsupported = []Signature{
	OldExcel,
	{"BZh91AY&SY", "compressed with bzip2; use gzip or zstd"},
	{"\xfd7zXZ", "compressed with xz; use gzip or zstd"},
	{"\x1f\x8b", "compressed twice; compress it once"},
}
