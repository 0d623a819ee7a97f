package format_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/depot/depot/internal/format"
	"github.com/depot/depot/internal/txn"
	"github.com/depot/depot/internal/value"
)

func TestCompareDMS(t *testing.T) {
	want := []string{
		"t/LOAD00000001.csv", "t/SEGMENT1_LOAD00000002.csv", "t/SEGMENT2_LOAD00000001.csv",
		"t/31/12/2026/20261231-100000000.csv", "t/01/01/2027/20270101-100000000.csv", "t/SEGMENT1_LOAD/20270101-100000000.csv",
	}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, format.CompareDMS); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// dogsThatGainedAge is dogs, with a name that is required and an age that is not.
func dogsThatGainedAge(columnOrder ...string) format.Spec {
	spec := dogs(txn.DMS, marker)
	spec.ColumnOrder, spec.Fields[2].Nullable = columnOrder, true
	return spec
}

func TestDMSFromBeforeAColumnWasAdded(t *testing.T) {
	headed, ordered, nameFirst := dogsThatGainedAge(), dogsThatGainedAge("id", "name", "age"), dogsThatGainedAge("name", "id", "age")
	allOptional := dogsThatGainedAge("id", "name", "age")
	allOptional.Fields[1].Nullable = true
	for _, c := range []struct {
		spec                format.Spec
		name, content, want string
	}{
		{ordered, "2026.csv", "I,1,a\nD,2,\n", "1:1|a|_|false 2:2|∅|∅|true"},
		{ordered, "2026.csv", "I;1;a\r\n", "1:1|a|_|false"},
		{ordered, "2026.csv", "Op,id,name\nI,1,a", "2:1|a|_|false"},
		{headed, "2026.csv", "Op,id,name\nI,1,a", "2:1|a|_|false"},
		{ordered, "SEGMENT1_LOAD1.csv", "1,a\n", "1:1|a|_|false"},

		{headed, "2026.csv", "Op,id,age\nI,1,2", `COLUMN_NOT_FOUND@1/name "name"`},
		{headed, "2026.csv", "Op,name,age\nI,a,2", `COLUMN_NOT_FOUND@1/id "id"`},
		{ordered, "2026.csv", "I,1\n", "COLUMN_NOT_FOUND@0/name lack name"},
		{dogsThatGainedAge("id", "name", "aeg"), "2026.csv", "I,1,a,2\n", `COLUMN_NOT_FOUND@0/age "age"`},
		{allOptional, "LOAD1.csv", "1~a~2\n", "COLUMN_NOT_FOUND@0/ none of the target's properties"},

		{ordered, "2026.csv", "I,1,a,2,x\n", "INVALID_FILE@1/ extend columnOrder"},
		{ordered, "LOAD1.csv", "1,a,2,x\n", "INVALID_FILE@1/ extend it"},
		{ordered, "LOAD1.csv", "I,1,a,2,x\n", "INVALID_FILE@1/ extend columnOrder"},

		{ordered, "2026.csv", "I,1,a", "INVALID_FILE@1/ cut short"},
		{ordered, "2026.csv", "I,1,a,2\nI,2,b\n", "INVALID_FILE@2/ cut short"},
		{ordered, "2026.csv", "I,1,a\nI,2,b,2\n", "INVALID_FILE@2/ the first row has 3"},

		// These have the width of a load without Op.
		{ordered, "LOAD1.csv", "I,1,7\nI,2,8\n", "1:1|7|_|false 2:2|8|_|false"},
		{ordered, "LOAD1.csv", "I,1,7\nJ,2,8\n", "1:I|1|7|false 2:J|2|8|false"},
		{ordered, "LOAD1.csv", "I,1,7\n", "INVALID_FILE@0/ put Op first"},
		{nameFirst, "LOAD1.csv", "I,a,1\nI,b,2\n", "INVALID_FILE@0/ put Op first"},
		{dogsThatGainedAge("Op", "name", "id", "age"), "LOAD1.csv", "I,a,1\n", "1:1|a|_|false"},
	} {
		expect(t, c.content, read(t, c.spec, fileOf(c.name, c.content)), c.want)
	}
}

func TestDMSInParquetFromBeforeAColumnWasAdded(t *testing.T) {
	for third, want := range map[string]string{"name": "1:1|2|_|false", "age": `COLUMN_NOT_FOUND@0/name "name"`} {
		var columns []value.Column
		for _, name := range []string{"Op", "id", third} {
			columns = append(columns, value.Column{Name: name, Type: value.Of(value.String)})
		}
		var file bytes.Buffer
		write(t, &file, txn.Parquet, columns, txn.ExportOptions{}, []value.Row{{Values: []value.Value{text("U"), text("1"), text("2")}}})
		expectFiles(t, dogsThatGainedAge(), file.String(), want)
	}
}
