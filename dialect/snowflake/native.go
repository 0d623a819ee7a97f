package snowflake

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/depot/depot/internal/catalog"
	"github.com/depot/depot/internal/value"
	"github.com/depot/depot/planner"
)

// collatedText stands for any VARCHAR that has a collation, which may ignore what a user would call a change.
const collatedText = "COLLATED VARCHAR"

// nativeKinds has the types that a bound table's declared columns may have. Others can be read, as text or as JSON.
var nativeKinds = map[string]value.Kind{
	"VARCHAR": value.String, collatedText: value.String, "TIME": value.String,
	"NUMBER": value.Decimal, "FLOAT": value.Number, "BOOLEAN": value.Boolean, "BINARY": value.Binary, "DATE": value.Date,
	"TIMESTAMP_NTZ": value.Datetime, "TIMESTAMP_LTZ": value.Datetime, "TIMESTAMP_TZ": value.Datetime,
	"VARIANT": value.Any, "ARRAY": value.Any, "OBJECT": value.Any,
}

var (
	sizedType      = regexp.MustCompile(`^(\w+)(?:\((\d+)(?:,(\d+))?\))?( COLLATE '[^']*')?$`)
	structuredType = regexp.MustCompile(`^(ARRAY|OBJECT|MAP)\(`)
)

// describeType reads a type as DESCRIBE renders it.
func describeType(typeName string) planner.Column {
	column := planner.Column{Native: typeName, Type: value.Of(value.String), Size: -1}
	if structuredType.MatchString(typeName) {
		column.Type.Kind = value.Any
	}
	parts := sizedType.FindStringSubmatch(typeName)
	if parts == nil || nativeKinds[parts[1]] == 0 {
		return column
	}
	column.Native, column.Type.Kind = parts[1], nativeKinds[parts[1]]
	if parts[4] != "" {
		column.Native = collatedText
	}
	size, err := strconv.Atoi(parts[2])
	if column.Type.Kind == value.Decimal {
		column.Type.Precision = size
		column.Type.Scale, _ = strconv.Atoi(parts[3])
	} else if err == nil {
		column.Size = size
	}
	return column
}

// nativeType can hold every value of the column.
func nativeType(column planner.Column) string {
	switch column.Native {
	case "", "NUMBER", collatedText:
		return columnType(column.Type)
	}
	return column.Native
}

func uncollated(sql string) string { return "COLLATE(" + sql + ", '')" }

func (syntax) Read(sql string, column planner.Column) string {
	switch native := column.Native; {
	case native == collatedText:
		return uncollated(sql)
	case native == "TIMESTAMP_NTZ":
		return toMicroseconds(sql)
	case native == "TIMESTAMP_LTZ", native == "TIMESTAMP_TZ":
		return inUTC(sql)
	case native == "TIME":
		return withoutZeros(sql, "HH24:MI:SS.FF9")
	case native == "VARIANT":
		return "STRIP_NULL_VALUE(" + sql + ")"
	case native != "" && column.Type.Kind == value.Any:
		return cast(sql, "VARIANT")
	case native != "" && nativeKinds[native] == 0:
		return "TO_VARCHAR(" + sql + ")"
	}
	return sql
}

func (syntax) Store(sql string, _ catalog.TableName, column planner.Column) (string, bool) {
	switch native := column.Native; {
	case native == "ARRAY", native == "OBJECT":
		return cast(when("TYPEOF("+sql+") = "+quote(native), sql), native), true
	case native == "TIME":
		return withinDigits("TRY_TO_TIME("+when(matches(sql, `[0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]{1,9})?)?`), sql)+")", column.Size), true
	case strings.HasPrefix(native, "TIMESTAMP") && column.Size >= 6:
		return cast(sql, native), false
	case strings.HasPrefix(native, "TIMESTAMP"):
		return cast(withinDigits(sql, column.Size), native), true
	case column.Size >= 0:
		return when(fmt.Sprintf("LENGTH(%s) <= %d", sql, column.Size), sql), true
	}
	return sql, false
}

// withinDigits is null for a time whose seconds need more digits after the point.
func withinDigits(sql string, digits int) string {
	return when(fmt.Sprintf("DATE_PART('NANOSECOND', %s) %% %d = 0", sql, int(math.Pow10(9-digits))), sql)
}
