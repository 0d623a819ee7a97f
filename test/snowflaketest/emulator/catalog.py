"""The things that an account holds, and how their names and types are spelled for DuckDB."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from . import errors
from .tokens import Cursor, Name


def fold(identifier: str) -> str:
    """DuckDB ignores case in names. Marking the small letters makes it tell them apart, as Snowflake does."""
    return re.sub(r"[a-z^]", r"^\g<0>", identifier)


def unfold(identifier: str) -> str:
    return re.sub(r"\^(.)", r"\1", identifier)


def quoted(identifier: str) -> str:
    return '"' + fold(identifier).replace('"', '""') + '"'


def literal(text: str | None) -> str:
    return "NULL" if text is None else "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


_SYNONYMS = {
    "NUMBER": "NUMERIC DECIMAL INT INTEGER BIGINT SMALLINT",
    "VARCHAR": "STRING TEXT",
    "FLOAT": "DOUBLE REAL",
    "TIMESTAMP_NTZ": "TIMESTAMP DATETIME",
    "TIMESTAMP_TZ": "TIMESTAMPTZ",
}
_PLAIN = {
    "VARCHAR": "VARCHAR",
    "FLOAT": "DOUBLE",
    "BOOLEAN": "BOOLEAN",
    "DATE": "DATE",
    "TIME": "TIME",
    "BINARY": "BLOB",
    "TIMESTAMP_NTZ": "TIMESTAMP",
    "TIMESTAMP_TZ": "TIMESTAMP WITH TIME ZONE",
    "TIMESTAMP_LTZ": "TIMESTAMP WITH TIME ZONE",
    "VARIANT": "JSON",
    "ARRAY": "JSON",
    "OBJECT": "JSON",
}
_DEFAULT_SIZES: dict[str, tuple[int, ...]] = {
    "NUMBER": (38, 0),
    "VARCHAR": (16777216,),
    "BINARY": (8388608,),
    **dict.fromkeys(("TIME", "TIMESTAMP_NTZ", "TIMESTAMP_TZ", "TIMESTAMP_LTZ"), (9,)),
}


@dataclass(frozen=True)
class Type:
    name: str
    sizes: tuple[int, ...]

    @classmethod
    def of(cls, name: str, sizes: tuple[int, ...] = ()) -> "Type":
        name = next((known for known, others in _SYNONYMS.items() if name in others.split()), name)
        defaults = _DEFAULT_SIZES.get(name, ())
        if (name != "NUMBER" and name not in _PLAIN) or len(sizes) > len(defaults):
            raise errors.SqlError(2040, "42601", f"SQL compilation error: Unsupported data type '{name}'.")
        return cls(name, sizes + defaults[len(sizes) :])

    @classmethod
    def read(cls, cursor: Cursor) -> "Type":
        name = "DOUBLE" if cursor.take("DOUBLE PRECISION") else cursor.identifier()
        return cls.of(name, tuple(item.integer() for item in cursor.items()) if cursor.word() == "(" else ())

    @classmethod
    def from_duckdb(cls, name: str) -> "Type":
        if name.startswith("DECIMAL"):
            return cls.of("NUMBER", tuple(map(int, re.findall(r"\d+", name))))
        if "INT" in name:
            return cls.of("NUMBER")
        return cls.of(next((ours for ours, theirs in _PLAIN.items() if theirs == name), "VARCHAR"))

    @property
    def duckdb(self) -> str:
        return _PLAIN.get(self.name) or "DECIMAL({},{})".format(*self.sizes)

    def __str__(self) -> str:
        return self.name + (f"({','.join(map(str, self.sizes))})" if self.sizes else "")


@dataclass(frozen=True)
class Governance:
    policies: tuple[str, ...] = ()  # their kinds
    tagged: bool = False


@dataclass(frozen=True)
class Column:
    name: str
    type: Type
    not_null: bool = False
    default: str = "NULL"  # in DuckDB's SQL
    comment: str | None = None
    governance: Governance = field(default_factory=Governance)

    def definition(self) -> str:
        sql = f"{quoted(self.name)} {self.type.duckdb} DEFAULT {self.default}" + " NOT NULL" * self.not_null
        if self.type.name == "VARCHAR" and self.type != Type.of("VARCHAR"):
            sql += f" CHECK (length({quoted(self.name)}) <= {self.type.sizes[0]})"
        return sql


@dataclass(eq=False)
class Table:
    columns: list[Column]
    stored: str  # its name in DuckDB
    governance: Governance = field(default_factory=Governance)


@dataclass
class View:
    query: Cursor
    schema: Name
    columns: list[str]
    governance: Governance = field(default_factory=Governance)


@dataclass
class Sequence:
    next: int
    increment: int


@dataclass
class Stage:
    folder: Path
    url: str = ""
    endpoint: str = ""


Thing = Table | View | Sequence | Stage


@dataclass
class Result:
    columns: list[Column] = field(default_factory=list)
    rows: list[list[str | None]] = field(default_factory=list)
    is_dml: bool = False
    upload: str = ""  # the folder for the file of a PUT

    @classmethod
    def of_text(cls, names: str, rows: list[list[str | None]]) -> "Result":
        return cls([Column(name, Type.of("VARCHAR")) for name in names.split(",")], rows)


DONE = Result.of_text("status", [["Statement executed successfully."]])
