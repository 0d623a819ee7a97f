"""VARIANT values. They are held as JSON in one spelling, so that equal values have equal text.

A value that JSON has no type for is a string that starts with a NUL, its type and a colon.
"""

import datetime
import decimal
import json
import math
from decimal import Decimal

decimal.DefaultContext.prec = decimal.getcontext().prec = 100

_TYPED = "\0"
_MOST_DIGITS = 38


def parse(text: str) -> object:
    return json.loads(text, parse_float=_number, parse_int=_number)


def _number(text: str) -> Decimal | float:
    """Snowflake keeps a number exact only if it has no exponent and fits NUMBER."""
    number = Decimal(text)
    return float(text) if "e" in text.lower() or len(number.normalize().as_tuple().digits) > _MOST_DIGITS else number


def spell(value: object) -> str:
    match value:
        case dict():
            return "{" + ",".join(f"{spell(str(key))}:{spell(value[key])}" for key in sorted(value)) + "}"
        case list() | tuple():
            return "[" + ",".join(map(spell, value)) + "]"
        case Decimal():
            return format(value.normalize() + 0, "f")
        case float() if math.isfinite(value):
            return f"{value:.16e}"
        case bytes():
            return spell(f"{_TYPED}BINARY:{value.hex().upper()}")
        case datetime.datetime():
            return spell(f"{_TYPED}TIMESTAMP_{'LTZ' if value.tzinfo else 'NTZ'}:{value}")
        case datetime.date():
            return spell(f"{_TYPED}DATE:{value}")
    return json.dumps(value, ensure_ascii=False)


def type_of(value: object) -> str:
    match value:
        case str() if value.startswith(_TYPED):
            return value[1:].partition(":")[0]
        case Decimal():
            return "INTEGER" if value == value.to_integral_value() else "DECIMAL"
    names = {dict: "OBJECT", list: "ARRAY", str: "VARCHAR", bool: "BOOLEAN", float: "DOUBLE"}
    return names.get(type(value), "NULL_VALUE")


def unwrap(value: object) -> str | None:
    """The text from which a cast of the value starts."""
    match value:
        case None:
            return None
        case str():
            return value.partition(":")[2] if value.startswith(_TYPED) else value
        case float():
            return repr(value)
    return spell(value)


def wrap(duckdb_type: str, text: str) -> str:
    """The VARIANT for a value of DuckDB's, given as text."""
    match duckdb_type:
        case "JSON" | "BOOLEAN":
            return text
        case "VARCHAR":
            return spell(text)
        case "DOUBLE":
            return spell(float(text))
        case "BLOB" | "DATE" | "TIMESTAMP" | "TIMESTAMP WITH TIME ZONE":
            kind = {"BLOB": "BINARY", "DATE": "DATE", "TIMESTAMP": "TIMESTAMP_NTZ"}.get(duckdb_type, "TIMESTAMP_LTZ")
            return spell(f"{_TYPED}{kind}:{text}")
    return spell(Decimal(text))


def to_json(text: str) -> str:
    return spell(_plain(parse(text)))


def _plain(value: object) -> object:
    match value:
        case dict():
            return {key: _plain(member) for key, member in value.items()}
        case list():
            return [_plain(element) for element in value]
        case str():
            return unwrap(value)
    return value
