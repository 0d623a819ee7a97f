"""Serves the Go side, which speaks the wire protocol: one JSON request a line in, one reply a line out."""

import datetime
import json
import sys
import threading
import time
import traceback
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import script, variant
from .account import Account, Session
from .catalog import Column, Result
from .errors import SqlError
from .tokens import Cursor

_WIRE_TYPES = {"NUMBER": "fixed", "VARCHAR": "text", "FLOAT": "real", "TIMESTAMP_TZ": "timestamp_ltz"}
_EPOCH = datetime.datetime(1970, 1, 1)


@dataclass
class Request:
    id: int
    verb: str
    session: int
    sql: str = ""
    bound: list[str] = field(default_factory=list)
    query: str = ""
    database: str = ""
    parameters: dict[str, str] = field(default_factory=dict)


class Server:
    def __init__(self, folder: Path) -> None:
        self._account = Account(folder)
        self._sessions: dict[int, Session] = {}
        self._output = threading.Lock()

    def handle(self, request: Request) -> None:
        match request.verb:
            case "open":
                schema = (*Cursor.over(request.database).name(), "PUBLIC") if request.database else ()
                known = schema in self._account.schemas
                self._sessions[request.session] = Session(self._account, schema if known else (), request.parameters)
            case "execute":
                self._sessions[request.session].aborted = False
                threading.Thread(target=self._execute, args=[request], daemon=True).start()
                return
            case "abort":
                with self._account.turn:
                    self._sessions[request.session].aborted = True
                    self._account.turn.notify_all()
            case "close":
                with self._account.turn:
                    self._sessions.pop(request.session).close()
        self._reply(request, {})

    def _execute(self, request: Request) -> None:
        session = self._sessions[request.session]
        session.idle_since = None
        try:
            result = script.execute(session, request.sql, request.bound)
            session.results.append((request.query, result))
            reply = _on_the_wire(_limited(session, result))
        except SqlError as error:
            reply = {"failure": {"code": error.code, "state": error.state, "message": error.message}}
        except Exception:
            reply = {"failure": {"code": 603, "state": "XX000", "message": traceback.format_exc()}}
            traceback.print_exc()
        session.idle_since = time.monotonic()
        self._reply(request, reply)

    def _reply(self, request: Request, reply: dict[str, object]) -> None:
        with self._output:
            print(json.dumps({"id": request.id, **reply}), flush=True)


def _limited(session: Session, result: Result) -> Result:
    """ROWS_PER_RESULTSET cuts a result short without a word."""
    return replace(result, rows=result.rows[: int(session.parameters.get("ROWS_PER_RESULTSET", 0)) or None])


def _on_the_wire(result: Result) -> dict[str, object]:
    return {
        "columns": [{"name": c.name, "type": _WIRE_TYPES.get(c.type.name, c.type.name.lower())} for c in result.columns],
        "rows": [list(map(_cell, result.columns, row)) for row in result.rows],
        "upload": result.upload,
    }


def _cell(column: Column, text: str | None) -> str | None:
    if text is None:
        return None
    match column.type.duckdb:
        case "BOOLEAN":
            return "1" if text == "true" else "0"
        case "JSON":
            return variant.to_json(text)
        case "DATE":
            return str((datetime.datetime.fromisoformat(text) - _EPOCH).days)
        case "TIMESTAMP" | "TIMESTAMP WITH TIME ZONE":
            since = datetime.datetime.fromisoformat(text) - _EPOCH
            return f"{since.days * 86400 + since.seconds}.{since.microseconds:06}"
    return text


def main() -> None:
    sys.setrecursionlimit(10_000)
    server = Server(Path(sys.argv[1]))
    for line in sys.stdin:
        server.handle(Request(**json.loads(line)))


main()
