package value

// RowBuffer keeps copies of rows, whose reader may reuse them. It allocates in blocks, not for each value.
type RowBuffer struct {
	Rows []Row

	values []Value
	bytes  []byte
}

// Add copies the row's values and its place. A row from another RowBuffer shares its values, so none may be changed.
func (b *RowBuffer) Add(row *Row) {
	const rowsPerBlock, bytesPerBlock = 10, 256
	if b.Rows == nil {
		b.Rows = make([]Row, 0, rowsPerBlock)
	}
	values := row.Values
	if !row.isKept {
		values = copyInto(&b.values, values, rowsPerBlock*len(values))
		for i, v := range values {
			if v.Bytes != nil {
				values[i].Bytes = copyInto(&b.bytes, v.Bytes, bytesPerBlock)
			}
		}
	}
	b.Rows = append(b.Rows, Row{Values: values, File: row.File, Line: row.Line, isKept: true})
}

// copyInto copies items to the end of the block or, if they do not fit, to a new one of at least the size.
func copyInto[T any](block *[]T, items []T, size int) []T {
	if *block == nil || len(items) > cap(*block)-len(*block) {
		*block = make([]T, 0, max(size, len(items)))
	}
	start := len(*block)
	*block = append(*block, items...)
	return (*block)[start:len(*block):len(*block)]
}
