package parquet

import (
	"encoding/base64"
	"slices"
	"time"

	flatbuffers "github.com/google/flatbuffers/go"
)

// Parquet has no type for a duration. Arrow's writers store a bare integer, and give its unit in a copy
// of their own schema. That is read here in place, since Arrow's reader allocates whatever count it claims.

const arrowSchemaKey = "ARROW:schema"

// The slots and values that are needed of Arrow's Message.fbs and Schema.fbs.
const (
	messageHeader                                      = 8
	schemaFields                                       = 6
	fieldName, fieldTypeKind, fieldType, fieldChildren = 4, 8, 10, 14
	durationUnit                                       = 4

	arrowDuration    = 18
	arrowMillisecond = 1
)

var arrowUnits = []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}

// markDurations sets the unit of each leaf that Arrow's schema calls a duration. It goes by the names
// of the columns, since a tool that drops or moves some may keep the old metadata.
func markDurations(metadata *footer, columns []*element) {
	i := slices.IndexFunc(metadata.KeyValues, func(pair keyValue) bool { return pair.Key == arrowSchemaKey })
	if i < 0 {
		return
	}
	units := arrowLeafUnits(metadata.KeyValues[i].Value)
	for _, column := range columns {
		if leaves := column.appendLeaves(nil); len(leaves) == len(units[column.Name]) {
			for i, leaf := range leaves {
				leaf.durationUnit = units[column.Name][i]
			}
		}
	}
}

// arrowLeafUnits gives, for each column, the unit of each leaf in order: 0 unless it is a duration.
// It is nil if the schema cannot be read, which leaves the file valid Parquet.
func arrowLeafUnits(encoded string) (units map[string][]time.Duration) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil
	}
	defer func() {
		if recover() != nil { // the library's only answer to an offset that is out of range
			units = nil
		}
	}()
	if string(data[:4]) == "\xff\xff\xff\xff" { // Arrow has put this before the length since 0.15
		data = data[4:]
	}
	data = data[4:]
	message := flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}
	walk := arrowWalk{room: len(data)}
	units = map[string][]time.Duration{}
	walk.each(tableAt(message, messageHeader), schemaFields, func(field flatbuffers.Table) {
		var name []byte
		if offset := field.Offset(fieldName); offset != 0 {
			name = field.ByteVector(field.Pos + flatbuffers.UOffsetT(offset))
		}
		walk.room -= len(name)
		units[string(name)] = walk.appendUnits(nil, field, 0)
	})
	if walk.room < 0 {
		return nil
	}
	return units
}

func tableAt(parent flatbuffers.Table, slot flatbuffers.VOffsetT) (child flatbuffers.Table) {
	parent.Union(&child, flatbuffers.UOffsetT(parent.Offset(slot)))
	return child
}

// arrowWalk visits no more fields than the schema has room for, since damaged ones can share their children.
type arrowWalk struct{ room int }

func (w *arrowWalk) each(parent flatbuffers.Table, slot flatbuffers.VOffsetT, visit func(flatbuffers.Table)) {
	offset := flatbuffers.UOffsetT(parent.Offset(slot))
	if offset == 0 {
		return
	}
	for i := range flatbuffers.UOffsetT(parent.VectorLen(offset)) {
		w.room -= flatbuffers.SizeUOffsetT
		if w.room < 0 {
			return
		}
		visit(flatbuffers.Table{Bytes: parent.Bytes, Pos: parent.Indirect(parent.Vector(offset) + i*flatbuffers.SizeUOffsetT)})
	}
}

func (w *arrowWalk) appendUnits(units []time.Duration, field flatbuffers.Table, depth int) []time.Duration {
	if field.GetByteSlot(fieldTypeKind, 0) == arrowDuration {
		duration := tableAt(field, fieldType)
		return append(units, arrowUnits[duration.GetInt16Slot(durationUnit, arrowMillisecond)])
	}
	before := len(units)
	if depth < maxSchemaDepth {
		w.each(field, fieldChildren, func(child flatbuffers.Table) { units = w.appendUnits(units, child, depth+1) })
	}
	if len(units) == before {
		units = append(units, 0)
	}
	return units
}
