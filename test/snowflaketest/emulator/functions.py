"""Snowflake's functions, as DuckDB macros and Python. One that is not listed here is refused."""

import base64
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal
from functools import wraps
from inspect import signature

import duckdb
from duckdb.func import FunctionNullHandling
from duckdb.sqltypes import VARCHAR

from . import variant

SHARED = frozenset(
    "ABS AVG CEIL CHR COALESCE COUNT DATE_TRUNC DENSE_RANK FLOOR HASH LAG LEAD LEFT LENGTH LOWER LPAD LTRIM MAX MIN "
    "NULLIF RANK REPEAT REPLACE RIGHT ROUND ROW_NUMBER RTRIM SPLIT_PART SUBSTR SUM TRIM UPPER".split()
)
"""The functions that mean the same to DuckDB."""


def _once(body: str) -> str:
    """Lets a body call the argument x by the name v. A macro copies x at each use, which in nested calls is ruinous."""
    return f"list_transform([x], lambda v: {body})[1]"


_RAW = "CASE typeof(v) WHEN 'BLOB' THEN hex(v::VARCHAR::BLOB) ELSE v::VARCHAR END"
_TEXT = f"CASE typeof(v) WHEN 'JSON' THEN py_unwrap(v::VARCHAR) ELSE {_RAW} END"

# What only the translation calls.
_INNER = {
    "text(x)": _once(_TEXT),
    "typed(x, t)": _once("CASE WHEN v IS NULL OR typeof(v) = t THEN v::VARCHAR ELSE error('Invalid argument types') END"),
    "wrap(x)": _once(f"py_wrap(typeof(v), {_RAW})"),
    "divide(a, b)": "cast_to_type(py_divide(typeof(a + b), a::VARCHAR, b::VARCHAR), a + b + 0::DECIMAL(38, 12))",
    "modulo(a, b)": "CASE WHEN b = 0 AND a IS NOT NULL THEN error('Division by zero') ELSE a % b END",
    "element(x)": "COALESCE(sf_wrap(x), 'undefined')",
}

MACROS = {
    "TO_VARIANT": "(x) AS sf_wrap(x)::JSON",
    "PARSE_JSON": "(x) AS py_parse_json(sf_typed(x, 'VARCHAR'))::JSON",
    "TRY_PARSE_JSON": "(x) AS py_try_parse_json(sf_typed(x, 'VARCHAR'))::JSON",
    "TO_JSON": "(x) AS py_to_json(sf_typed(x, 'JSON'))",
    "TYPEOF": "(x) AS py_type_of(sf_typed(x, 'JSON'))",
    "GET": "(x, k) AS py_get(sf_typed(x, 'JSON'), k::VARCHAR)::JSON",
    "STRIP_NULL_VALUE": "(x) AS NULLIF(sf_typed(x, 'JSON'), 'null')::JSON",
    "TO_VARCHAR": "(x) AS "
    + _once(f"CASE typeof(v) WHEN 'DOUBLE' THEN py_float(v::VARCHAR) ELSE {_TEXT} END")
    + ", (x, f) AS "
    + _once("CASE typeof(v) WHEN 'DOUBLE' THEN py_format_float(v::VARCHAR, f) ELSE py_format(v::VARCHAR, f) END"),
    "TRY_TO_DOUBLE": "(x) AS TRY_CAST(sf_typed(x, 'VARCHAR') AS DOUBLE)",
    "TRY_TO_TIME": "(x) AS TRY_CAST(sf_typed(x, 'VARCHAR') AS TIME)",
    "AS_DOUBLE": "(x) AS py_as(x, 'DOUBLE DECIMAL INTEGER')::DOUBLE",
    "AS_BINARY": "(x) AS unhex(py_as(x, 'BINARY'))",
    "HEX_ENCODE": "(x) AS hex(x)",
    "OCTET_LENGTH": "(x) AS strlen(sf_typed(x, 'VARCHAR'))",
    "TRY_HEX_DECODE_STRING": "(x) AS py_from_hex(x)",
    "TRY_HEX_DECODE_BINARY": "(x) AS unhex(CASE WHEN regexp_full_match(x, '([0-9a-fA-F]{2})*') THEN x END)",
    "DATE_PART": "(u, x) AS CASE u WHEN 'NANOSECOND' THEN microsecond(x) % 1000000 * 1000 ELSE error('Unknown part') END",
    "TRY_TO_TIMESTAMP_TZ": "(x) AS TRY_CAST(py_timestamp(sf_typed(x, 'VARCHAR')) AS TIMESTAMPTZ)",
    "TRY_BASE64_DECODE_BINARY": "(x) AS unhex(py_from_base64(x))",
    "BASE64_ENCODE": "(x) AS to_base64(x)",
    "TO_BINARY": "(x, f) AS CASE f WHEN 'HEX' THEN unhex(x) ELSE error('Invalid binary format') END",
    "CONVERT_TIMEZONE": "(z, x) AS CASE z WHEN 'UTC' THEN x::TIMESTAMPTZ ELSE error('Unknown timezone') END",
    "REGEXP_LIKE": "(x, p) AS regexp_full_match(x, p)",
    "REGEXP_REPLACE": "(x, p, r) AS regexp_replace(x, p, r, 'g')",
    "GREATEST": "(a, b) AS CASE WHEN a > b THEN a WHEN a <= b THEN b END",
    "IFF": "(c, a, b) AS CASE WHEN c THEN a ELSE b END",
    "LISTAGG": "(x) AS COALESCE(string_agg(x, ''), '')",
    "CONTAINS": "(x, y) AS contains(x, y)",
    "COLLATE": "(x, c) AS x",
    "DATEDIFF": "(u, a, b) AS date_diff(u, a, b)",
    "DATEADD": (
        "(u, n, x) AS x + CASE u WHEN 'SECOND' THEN to_seconds(n) WHEN 'MICROSECOND' THEN to_microseconds(n)"
        " ELSE error('Unknown part') END"
    ),
    "SYSDATE": "() AS date_trunc('millisecond', now()::TIMESTAMP)",
    "UUID_STRING": "() AS uuid()::VARCHAR",
}


def _trying(function: Callable[[str], str]) -> Callable[[str], str | None]:
    def attempt(text: str) -> str | None:
        try:
            return function(text)
        except ValueError:
            return None

    return attempt


def _as(text: str, kinds: str) -> str | None:
    value = variant.parse(text)
    return variant.unwrap(value) if variant.type_of(value) in kinds.split() else None


def _get(text: str, key: str) -> str | None:
    value = variant.parse(text)
    if isinstance(value, dict) and key in value:
        return variant.spell(value[key])
    if isinstance(value, list) and key.isdigit() and int(key) < len(value) and value[int(key)] != "\0undefined":
        return variant.spell(value[int(key)])
    return None


def _array(text: str) -> str:
    return "[" + ",".join('"\\u0000undefined"' if e == "undefined" else e for e in text.split("\x01")) + "]"


def _object(text: str) -> str:
    parts = text.split("\x01")
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return variant.spell({variant.parse(k): variant.parse(v) for k, v in pairs if v != "undefined"})


def _keys(text: str) -> str:
    value = variant.parse(text)
    return variant.spell(list(value) if isinstance(value, dict) else [])


def _elements(text: str) -> str:
    value = variant.parse(text)
    return variant.spell([variant.spell(element) for element in value] if isinstance(value, list) else [])


def _divide(kind: str, left: str, right: str) -> str:
    if Decimal(right) == 0:
        raise ZeroDivisionError("Division by zero")
    if kind == "DOUBLE":
        return repr(float(left) / float(right))
    scale = len(left.partition(".")[2])
    places = Decimal(10) ** -max(scale, min(scale + 6, 12))
    return format((Decimal(left) / Decimal(right)).quantize(places, ROUND_HALF_UP), "f")


def _format_float(text: str, model: str) -> str:
    number = Decimal(float(text))
    if model == "TM9":  # The manual promises no exact digits, and zero for what is tiny.
        return format(Decimal(f"{number:.15g}").normalize(), ".30f").rstrip("0").rstrip(".") if number.is_finite() else text
    if not (fixed := re.fullmatch(r"FM0\.(0+)ee", model)):
        raise ValueError(f"the emulator does not know the format {model}")
    if not number.is_finite():
        return "#" * len(model)
    digits, _, exponent = f"{float(text):.{len(fixed[1])}e}".partition("e")
    return f"{digits}e{int(exponent)}"


def _format(text: str, model: str) -> str:
    if model == "TM9":  # It keeps the zeros that the scale has room for.
        return format(Decimal(text), "f")
    day, _, time = text.rpartition(" ")
    seconds, _, fraction = time.partition(".")
    match model:
        case "YYYY-MM-DD":
            return day or time
        case "HH24:MI:SS.FF9":
            return f"{seconds}.{fraction:0<9}"
        case 'YYYY-MM-DD"T"HH24:MI:SS.FF6':
            return f"{day}T{seconds}.{fraction:0<6}"
    raise ValueError(f"the emulator does not know the format {model}")


_PYTHON: dict[str, Callable[..., str | None]] = {
    "wrap": variant.wrap,
    "unwrap": lambda text: variant.unwrap(variant.parse(text)),
    "parse_json": lambda text: variant.spell(variant.parse(text)),
    "try_parse_json": _trying(lambda text: variant.spell(variant.parse(text))),
    "from_base64": _trying(lambda text: base64.b64decode(text, validate=True).hex()),
    "from_hex": _trying(lambda text: bytes.fromhex(text).decode()),
    "to_json": variant.to_json,
    "type_of": lambda text: variant.type_of(variant.parse(text)),
    "as": _as,
    "get": _get,
    "array": _array,
    "object": _object,
    "keys": _keys,
    "elements": _elements,
    "divide": _divide,
    "format": _format,
    "format_float": _format_float,
    # Snowflake shows only ten digits of a float unless it is given a format.
    "float": lambda text: f"{float(text):.10g}".replace("nan", "NaN"),
    # DuckDB wants seconds before a zone, and no space.
    "timestamp": lambda text: re.sub(r"([T ]\d\d:\d\d)(?=[Z+-])", r"\1:00", re.sub(r" (?=[Z+-])", "", text)),
}


def install(db: duckdb.DuckDBPyConnection, next_value: Callable[[str], str]) -> None:
    for name, function in {**_PYTHON, "next_value": next_value}.items():
        db.create_function(
            f"py_{name}",
            _strict(function),
            [VARCHAR] * len(signature(function).parameters),
            VARCHAR,
            null_handling=FunctionNullHandling.SPECIAL,
            side_effects=function is next_value,
        )
    for head, body in _INNER.items():
        db.execute(f"CREATE MACRO sf_{head} AS {body}")
    for name, definition in MACROS.items():
        db.execute(f"CREATE MACRO sf_{name}{definition}")


def _strict(function: Callable[..., str | None]) -> Callable[..., str | None]:
    """Gives null for a null argument. DuckDB's own way to do that forbids null as a result."""
    return wraps(function)(lambda *texts: None if None in texts else function(*texts))
