package snowflake

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/depot/depot/dialect/sqlgen"
	"github.com/depot/depot/internal/partition"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// These are the block's detail when an export's partitions are refused. unfitKey is followed by the key's index.
const (
	tooManyPartitions = "partitions"
	unfitKey          = "key "
)

// heldCell reads one column of the held row h.
func heldCell(position int, t value.Type) string {
	return cast(fmt.Sprintf("STRIP_NULL_VALUE(GET(h.CELLS, %d))", position), columnType(t))
}

// checkPartitions refuses held rows that the worker would refuse, since after the commit it is too late to fail.
func (w *blockWriter) checkPartitions(step planner.Step) {
	keys := step.Export.Keys
	if len(keys) == 0 {
		return
	}
	var cells []string
	arms := fmt.Sprintf("WHEN COUNT(*) > %d THEN %s", txn.MaxPartitions, quote(tooManyPartitions))
	for i, key := range keys {
		name := fmt.Sprint("K", i)
		cells = append(cells, heldCell(key.Position, key.Type)+" AS "+name)
		if key.Type.Kind.Textual() {
			arms += fmt.Sprintf("\n  WHEN MAX(IFF(%s IN ('', %s) OR %s > %d, 1, 0)) = 1 THEN %s",
				name, quote(partition.Null), encodedLength(name), key.Room, quote(fmt.Sprint(unfitKey, i)))
		}
	}
	fmt.Fprintf(&w.body, "detail := (SELECT CASE\n  %s END\nFROM (SELECT DISTINCT %s FROM %s AS h WHERE h.TURN = %s AND h.ACTION = %d) AS p);\n%s",
		arms, strings.Join(cells, ", "), own(w.dataset, heldTable), currentTurn(w.dataset), step.Action, haltOnDetail)
}

// encodedLength is the bytes of a text once it is percent-encoded.
func encodedLength(text string) string {
	escaped := sqlgen.Each([]byte(partition.Escaped), func(b byte) string { return fmt.Sprintf(`\x%02X`, b) })
	class := quote(`[\x01-\x1F\x7F` + strings.Join(escaped, "") + "]")
	return fmt.Sprintf("OCTET_LENGTH(REGEXP_REPLACE(%s, %s, '___'))", text, class)
}

// exportViolation is the failure for the detail with which an export's step halted the block.
func exportViolation(export *planner.Export, detail string) error {
	if detail == tooManyPartitions {
		return partition.TooMany()
	}
	digits, isKey := strings.CutPrefix(detail, unfitKey)
	index, _ := strconv.Atoi(digits)
	if isKey {
		return export.Keys[index].Unfit()
	}
	return export.Input.CastFailure(index, "a row")
}
