"""Writes the Avro files in this folder with fastavro, a writer that shares no code with Depot.

Every file holds the same three rows, each in a block of its own. avro_test.go has their values.
"""

import struct
from decimal import Decimal
from pathlib import Path

import fastavro  # type: ignore[import-not-found]


def logical(stored: str, name: str, **more: object) -> dict[str, object]:
    return {"type": stored, "logicalType": name, **more}


def record(name: str, **fields: object) -> dict[str, object]:
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


WIDE = Decimal("-1234567890123456789012345678.9012345670")
PART = record("Part", price="Money", count="long", at=logical("long", "local-timestamp-micros"), next=["null", "Part"])
# Each column's type and its values in the first two rows. The third row is null.
COLUMNS = {
    "flag": ("boolean", True, False),
    "int": ("int", -(2**31), 0),
    "long": ("long", 2**63 - 1, -(2**63)),
    "float": ("float", 1.1, float("inf")),
    "double": ("double", 0.1, float("nan")),
    "text": ("string", "é😀", ""),
    "bytes": ("bytes", b"\xff\x00", b""),
    "fixed": ({"type": "fixed", "name": "Pair", "size": 2}, b"ab", b"cd"),
    "enum": ({"type": "enum", "name": "Suit", "symbols": ["HEART", "CLUB"]}, "CLUB", "HEART"),
    "wide": (logical("bytes", "decimal", precision=38, scale=10), WIDE, Decimal(0)),
    "money": ({"type": "fixed", "name": "Money", "size": 9, "logicalType": "decimal", "precision": 20, "scale": 2}, Decimal("-0.05"), Decimal(7)),
    "again": ("Money", Decimal("1.5"), Decimal(0)),
    "big": (logical("bytes", "big-decimal"), b"\x02\x85\x04", b"\x02\x07\x03"),
    "date": (logical("int", "date"), -1, 19787),
    "timeMillis": (logical("int", "time-millis"), 1, 86_399_999),
    "timeMicros": (logical("long", "time-micros"), 1, 0),
    "millis": (logical("long", "timestamp-millis"), -1, 253_402_300_799_999),
    "micros": (logical("long", "timestamp-micros"), -1, 1),
    "nanos": (logical("long", "timestamp-nanos"), -1, 1999),
    "localMillis": (logical("long", "local-timestamp-millis"), -1, 1),
    "localMicros": (logical("long", "local-timestamp-micros"), -1, 1),
    "localNanos": (logical("long", "local-timestamp-nanos"), -1, 1999),
    "uuid": (logical("string", "uuid"), "00000000-0000-0000-0000-000000000001", "00000000-0000-0000-0000-000000000002"),
    "uuidBytes": ({"type": "fixed", "name": "Id", "size": 16, "logicalType": "uuid"}, b"\xff" * 16, bytes(16)),
    "duration": ({"type": "fixed", "name": "Span", "size": 12, "logicalType": "duration"}, struct.pack("<III", 14, 3, 90_500), bytes(12)),
    "unknown": (logical("long", "furlongs"), 1, 2),
    "misplaced": (logical("string", "date"), "soon", "later"),
    "either": (["long", "string"], 1, "a"),
    "lists": ({"type": "array", "items": {"type": "array", "items": ["null", logical("int", "date")]}}, [[], [0, None]], []),
    "blobs": ({"type": "map", "values": "bytes"}, {"b": b"\xff", "a": b"x"}, {}),
    "part": (
        PART,
        {"price": Decimal("123456789012345678.90"), "count": 2**53 + 1, "at": 1, "next": None},
        {"price": Decimal(1), "count": 1, "at": 0, "next": {"price": Decimal(2), "count": 2, "at": 0, "next": None}},
    ),
}
SCHEMA = record("Row", **{name: ["null", *(kind if isinstance(kind, list) else [kind])] for name, (kind, *_) in COLUMNS.items()})
ROWS = [{name: [*values, None][i] for name, (_, *values) in COLUMNS.items()} for i in range(3)]

for codec in ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"]:
    with Path(__file__).with_name(f"{codec}.avro").open("wb") as file:
        fastavro.writer(file, SCHEMA, ROWS, codec=codec, sync_interval=1, sync_marker=b"sync-sync-sync-!")

for codec in ["bzip2", "xz"]:  # Go has no writer for these
    with Path(__file__).with_name(f"large-block-{codec}.avro").open("wb") as file:
        fastavro.writer(file, record("Row", text="string"), [{"text": "a" * 2**24}], codec=codec, sync_marker=b"sync-sync-sync-!")
