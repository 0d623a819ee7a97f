"""Sessions, transactions and table locks.

Snowflake is read committed, and DuckDB is not. So DuckDB commits every statement, and a transaction
writes to drafts of its own, which only it can see until it commits.
"""

import itertools
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from . import errors, functions
from .catalog import Column, Result, Sequence, Table, Thing
from .tokens import Name


class Account:
    """Only the thread that holds `turn` may touch it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.turn = threading.Condition()
        self.schemas: set[Name] = set()  # and databases, whose names have one part
        self.things: dict[Name, Thing] = {}
        self.locks: dict[Table, Session] = {}
        self.waiters = 0  # sessions that wait for a lock
        self.numbers = itertools.count(1)
        self.db = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False, "autoload_known_extensions": False})
        self.db.execute("SET TimeZone = 'UTC'; SET default_null_order = 'nulls_last_on_asc_first_on_desc'")
        functions.install(self.db, self._next_value)

    def _next_value(self, name: str) -> str:
        sequence = self.things[tuple(name.split("\x01"))]
        assert isinstance(sequence, Sequence)
        sequence.next += sequence.increment
        return str(sequence.next - sequence.increment)

    def store(self, columns: list[Column]) -> str:
        """Makes an empty table in DuckDB. It has no keys, since Snowflake enforces none."""
        name = f"stored_{next(self.numbers)}"
        self.db.execute(f"CREATE TABLE {name} ({', '.join(column.definition() for column in columns)})")
        return name

    def discard(self, thing: Thing | None) -> None:
        if isinstance(thing, Table):
            self.db.execute(f"DROP TABLE {thing.stored}")


@dataclass
class Draft:
    """A transaction's rows of a table: those that it inserted and, once it holds the lock, a copy of the rest."""

    stored: str
    # The table's rows below this rowid have been copied. Under the lock, others can only add rows above it.
    copied: int = 0


@dataclass(eq=False)
class Session:
    account: Account
    schema: Name  # the current database and schema, as far as there are any
    parameters: dict[str, str]
    temporary: dict[Name, Thing] = field(default_factory=dict)
    transaction: int | None = None
    drafts: dict[Table, Draft] = field(default_factory=dict)
    last_result: Result = field(default_factory=Result)
    results: deque[tuple[str, Result]] = field(default_factory=lambda: deque(maxlen=100))  # by query id
    aborted: bool = False
    idle_since: float | None = None  # None while a statement runs

    def resolve(self, name: Name, schema: Name = ()) -> Name:
        prefix = (schema or self.schema)[: 3 - len(name)]
        if len(prefix + name) != 3:
            raise errors.SqlError(90105, "22000", "This session does not have a current database.")
        return prefix + name

    def find(self, name: Name) -> Thing | None:
        return self.temporary.get(name) or self.account.things.get(name)

    def get[T](self, kind: type[T], name: Name) -> T:
        thing = self.find(self.resolve(name))
        if not isinstance(thing, kind):
            raise errors.missing(kind.__name__, ".".join(name))
        return thing

    def wait(self, seconds: float) -> None:

        self.account.turn.wait_for(lambda: self.aborted, seconds)
        self.check_aborted()

    def check_aborted(self) -> None:
        if self.aborted:
            raise errors.Aborted

    @property
    def lenient(self) -> bool:
        """Takes three forms of SQL that Snowflake may refuse. The upgrade test needs it, as the first release sends them."""
        return "EMULATOR_LENIENT" in self.parameters

    def has_lapsed(self) -> bool:
        """Snowflake rolls back a transaction that blocks another and has been idle for 5 minutes. Tests shorten that."""
        limit = float(self.parameters.get("EMULATOR_IDLE_SECONDS", 300))
        return self.idle_since is not None and time.monotonic() - self.idle_since >= limit

    def lock(self, table: Table) -> None:
        locks, timeout = self.account.locks, float(self.parameters.get("LOCK_TIMEOUT", 43200))
        deadline = time.monotonic() + timeout
        while not self.aborted and (holder := locks.get(table, self)) is not self:
            if holder.has_lapsed():
                holder.rollback()
            elif time.monotonic() >= deadline:
                raise errors.SqlError(625, "57014", "Statement has locked table and this lock has not yet been released.")
            else:
                self.account.waiters += 1
                self.account.turn.wait(0.1)
                self.account.waiters -= 1
        self.check_aborted()
        if self.transaction:
            locks[table] = self

    def readable(self, table: Table) -> str:
        draft = self.drafts.get(table)
        if not draft:
            return table.stored
        return f"(FROM {table.stored} WHERE rowid >= {draft.copied} UNION ALL BY NAME FROM {draft.stored})"

    def writable(self, table: Table, *, locks: bool) -> str:
        """Where a statement writes. UPDATE, DELETE and MERGE lock the table, and INSERT does not."""
        if locks:
            self.lock(table)
        if not self.transaction:
            return table.stored
        if table not in self.drafts:
            self.drafts[table] = Draft(self.account.store(table.columns))
        draft, db = self.drafts[table], self.account.db
        if locks:
            db.execute(f"INSERT INTO {draft.stored} FROM {table.stored} WHERE rowid >= {draft.copied}")
            top = db.execute(f"SELECT COALESCE(max(rowid) + 1, 0) FROM {table.stored}").fetchall()[0][0]
            draft.copied = max(draft.copied, top)
        return draft.stored

    def begin(self) -> None:
        self.transaction = self.transaction or next(self.account.numbers)

    def commit(self) -> None:
        for table, draft in self.drafts.items():
            if draft.copied:
                self.account.db.execute(f"DELETE FROM {table.stored} WHERE rowid < {draft.copied}")
            self.account.db.execute(f"INSERT INTO {table.stored} BY NAME FROM {draft.stored}")
        self.rollback()

    def rollback(self) -> None:
        for table, draft in self.drafts.items():
            self.account.db.execute(f"DROP TABLE {draft.stored}")
            if self.account.locks.get(table) is self:
                del self.account.locks[table]
        self.transaction, self.drafts = None, {}
        self.account.turn.notify_all()

    def close(self) -> None:
        self.rollback()
        for thing in self.temporary.values():
            self.account.discard(thing)
