"""PUT and COPY INTO a table."""

import gzip
import json
import re
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from . import errors, variant
from .account import Session
from .catalog import Result, Stage, Table, Type, literal
from .tokens import Cursor

_PUT = re.compile(r"PUT '?file://\S+ (?P<stage>'.*'|@\S+) overwrite=true AUTO_COMPRESS=FALSE")
_WHOLE_ROW = "( SELECT $ 1 , METADATA$FILENAME , METADATA$FILE_ROW_NUMBER FROM"
# Without these, Snowflake reads a file in ways that the emulator does not follow.
_FORMATS = {
    "JSON": {"STRIP_OUTER_ARRAY": "TRUE", "COMPRESSION": "AUTO", "NULL_IF": ""},
    "PARQUET": {"USE_LOGICAL_TYPE": "TRUE", "USE_VECTORIZED_SCANNER": "TRUE", "BINARY_AS_TEXT": "FALSE", "NULL_IF": ""},
}


def put(session: Session, text: str) -> Result:
    match = _PUT.fullmatch(text)
    if not match:
        raise errors.unknown(text)
    reference = match["stage"]
    stage, prefix = _locate(session, Cursor.over(reference).string() if reference[0] == "'" else reference)
    (stage.folder / prefix).mkdir(parents=True, exist_ok=True)
    return Result(upload=str(stage.folder / prefix))


def _locate(session: Session, reference: str) -> tuple[Stage, str]:
    match = re.fullmatch(r'@((?:"[^"]*"|[^"/])+)/?(.*)', reference)
    if not match:
        raise errors.syntax(f"{reference} is not a stage")
    return session.get(Stage, Cursor.over(match[1]).name()), match[2]


def copy(session: Session, cursor: Cursor) -> Result:
    table = session.get(Table, cursor.name())
    cursor.need("FROM")
    whole_rows = cursor.take(_WHOLE_ROW) or cursor.take(_WHOLE_ROW.replace("$ 1", "$1"))
    elements = [] if whole_rows else _elements(cursor)
    stage, prefix = _locate(session, cursor.string())
    cursor.need(")")
    names = [prefix + item.string() for item in cursor.items()] if cursor.take("FILES =") else None
    if names and len(names) > 1000:
        raise errors.syntax("FILES takes at most 1000 names")
    kind = _file_format(cursor)
    cursor.need("ON_ERROR = ABORT_STATEMENT FORCE = TRUE")
    cursor.end()

    loaded: list[list[str | None]] = []
    db, stored = session.account.db, session.writable(table, locks=False)
    for name, path in _files(stage, prefix, names):
        if whole_rows:
            rows = [variant.spell(row) for row in _rows(session, kind, name, path)]
            source = f"SELECT unnest($1), {literal(name)}, unnest(range(1, len($1) + 1))"
            inserted = db.execute(f"INSERT INTO {stored} {source}", [rows])
        else:
            found = db.sql(f"FROM read_parquet({literal(str(path))})").columns
            # An element that the file lacks is null, and no error.
            columns = ", ".join(f'CAST("{key}" AS {to.duckdb})' if key in found else "NULL" for key, to in elements)
            inserted = db.execute(f"INSERT INTO {stored} SELECT {columns} FROM read_parquet($1)", [str(path)])
        count = str(inserted.fetchall()[0][0])
        loaded.append([name, "LOADED", count, count])
    if not loaded:
        return Result.of_text("status", [["Copy executed with 0 files processed."]])
    return Result.of_text("file,status,rows_parsed,rows_loaded", loaded)


def _elements(cursor: Cursor) -> list[tuple[str, Type]]:
    """The list of a transformation that casts elements of $1."""
    if not cursor.take("( SELECT"):
        raise errors.unknown("COPY without a transformation: MATCH_BY_COLUMN_NAME fails on an empty string in Parquet")
    elements: list[tuple[str, Type]] = []
    while not elements or cursor.take(","):
        if not cursor.take("$1 :"):
            cursor.need("$ 1 :")
        key = cursor.next().text  # An element's name keeps its case.
        cursor.need("::")
        elements.append((key, Type.read(cursor)))
    cursor.need("FROM")
    return elements


def _file_format(cursor: Cursor) -> str:
    cursor.need("FILE_FORMAT = ( TYPE =")
    kind, options = cursor.identifier(), {}
    while not cursor.take(")"):
        option = cursor.identifier()
        cursor.need("=")
        options[option] = "" if cursor.take("( )") else cursor.identifier()
    if options != _FORMATS.get(kind):
        raise errors.unknown(f"the format {kind} with {options}")
    return kind


def _files(stage: Stage, prefix: str, names: list[str] | None) -> Iterator[tuple[str, Path]]:
    if not stage.url:
        # A path is a plain prefix, and matching nothing is no error.
        found = {str(path.relative_to(stage.folder)): path for path in stage.folder.rglob("*") if path.is_file()}
        yield from sorted((name, path) for name, path in found.items() if name.startswith(prefix))
        return
    if names is None:
        raise errors.unknown("how to list an external stage")
    bucket, _, folder = stage.url.partition("://")[2].partition("/")
    stage.folder.mkdir(exist_ok=True)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for name in names:
        try:
            with direct.open(f"http://{stage.endpoint}/{bucket}/{urllib.parse.quote(folder + name)}") as response:
                (stage.folder / "fetched").write_bytes(response.read())
        except urllib.error.HTTPError as error:
            raise errors.SqlError(100112, "22000", f"Remote file '{stage.url}{name}' was not found.") from error
        yield folder + name, stage.folder / "fetched"


def _rows(session: Session, kind: str, name: str, path: Path) -> list[object]:
    if kind == "PARQUET":
        db = session.account.db.execute("FROM read_parquet($1)", [str(path)])
        columns = [column[0] for column in db.description]
        return [dict(zip(columns, row, strict=True)) for row in db.fetchall()]
    data = path.read_bytes()
    rows: list[object] = []
    try:
        text = (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode("utf-8-sig").lstrip()
        while text:
            end = json.JSONDecoder().raw_decode(text)[1]
            value, text = variant.parse(text[:end]), text[end:].lstrip()
            rows += value if isinstance(value, list) else [value]
    except (ValueError, EOFError) as error:
        raise errors.SqlError(100069, "22P02", f"Error parsing JSON: {error}\n  File '{name}'") from error
    return rows
