"""CREATE, ALTER, DROP, USE and DESCRIBE."""

from dataclasses import replace

from . import errors, governance, queries
from .account import Session
from .catalog import DONE, Column, Result, Sequence, Stage, Table, Thing, Type, View, quoted
from .tokens import Cursor, Name
from .translate import Translator, parse


def create(session: Session, cursor: Cursor) -> None:
    replacing = cursor.take("OR REPLACE")
    temporary = cursor.take("TEMPORARY")
    cursor.take("TRANSIENT")
    kind = cursor.identifier()
    if_absent = cursor.take("IF NOT EXISTS")
    name, account = cursor.name(), session.account
    if kind in ("DATABASE", "SCHEMA"):
        _no_collation(cursor)
        cursor.end()
        name = name if kind == "DATABASE" else session.resolve((*name, ""))[:2]
        _check_new(session, name, exists=name in account.schemas and not if_absent)
        account.schemas |= {name, (name[0], "PUBLIC")}
        return
    name, things = session.resolve(name), session.temporary if temporary else account.things
    _check_new(session, name, exists=name in things and not if_absent and not replacing)
    if name not in things or replacing:
        thing = _make(session, kind, name, cursor)
        account.discard(things.get(name))
        things[name] = thing


def _no_collation(cursor: Cursor) -> None:
    if cursor.take("DEFAULT_DDL_COLLATION =") and cursor.string():
        raise errors.unknown("collations")


def _check_new(session: Session, name: Name, *, exists: bool) -> None:
    if name[1:] and name[:-1] not in session.account.schemas:
        raise errors.missing("Schema", ".".join(name[:-1]))
    if exists:
        raise errors.SqlError(2002, "42710", f"SQL compilation error: Object '{'.'.join(name)}' already exists.")


def _make(session: Session, kind: str, name: Name, cursor: Cursor) -> Thing:
    thing: Thing
    match kind:
        case "TABLE":
            return _table(session, cursor)
        case "VIEW":
            if cursor.take("COPY GRANTS") and name not in session.account.things and not session.lenient:
                raise errors.unknown("who may read a new view that has COPY GRANTS, and so gets no future grants")
            cursor.need("AS")
            columns = queries.describe(session, Translator(session, {}, schema=name[:2]).sql(parse(cursor)))
            return View(cursor.rest(), name[:2], [column.name for column in columns])
        case "SEQUENCE":
            start = cursor.integer() if cursor.take("START =") else 1
            thing = Sequence(start, cursor.integer() if cursor.take("INCREMENT =") else 1)
            cursor.need("ORDER")  # without it, Snowflake's numbers come in no order
        case "STAGE":
            thing = Stage(session.account.folder / f"stage_{next(session.account.numbers)}")
            if cursor.take("URL ="):
                thing.url = cursor.string()
                cursor.need("ENDPOINT =")
                thing.endpoint = cursor.string()
        case _:
            raise errors.unknown(f"CREATE {kind}")
    cursor.end()
    return thing


def _table(session: Session, cursor: Cursor) -> Table:
    items = cursor.items() if cursor.word() == "(" else []
    columns = [_column(session, item) for item in items if not item.take("PRIMARY KEY")]
    _no_collation(cursor)
    query = Translator(session, {}).sql(parse(cursor)) if cursor.take("AS") else None
    if not query:
        cursor.end()
    elif not columns:
        columns = queries.describe(session, query)
    table = Table(columns, session.account.store(columns))
    if query:
        session.account.db.execute(f"INSERT INTO {table.stored} {query}")
    return table


def _column(session: Session, cursor: Cursor) -> Column:
    column = Column(cursor.identifier(), Type.read(cursor))
    while not cursor.done:
        if cursor.take("NOT NULL") or cursor.take("PRIMARY KEY"):
            column = replace(column, not_null=True)
        elif cursor.take("DEFAULT"):
            column = replace(column, default=Translator(session, {}).sql(parse(cursor.until("NOT"))))
        else:
            cursor.need("UNIQUE")
    return column


def alter(session: Session, cursor: Cursor) -> None:
    if cursor.take("SEQUENCE"):
        name = cursor.name()
        sequence = session.get(Sequence, name)
        if cursor.take("RENAME TO"):
            return _rename(session, name, cursor)
        cursor.need("SET INCREMENT =")
        sequence.increment = cursor.integer()
        return cursor.end()
    if cursor.take("VIEW"):
        view = session.get(View, cursor.name())
        view.governance = governance.attach(view.governance, cursor) or view.governance
        return cursor.end()
    cursor.need("TABLE")
    table_name = cursor.name()
    table = session.get(Table, table_name)
    session.lock(table)
    if cursor.take("RENAME TO"):
        return _rename(session, table_name, cursor)
    if attached := governance.attach(table.governance, cursor):
        table.governance = attached
        return cursor.end()
    # Each new column, with the old one that fills it.
    columns: list[tuple[Column, str | None]] = [(column, column.name) for column in table.columns]

    def position() -> int:
        name = cursor.identifier()
        for i, column in enumerate(table.columns):
            if column.name == name:
                return i
        raise errors.SqlError(904, "42000", f"SQL compilation error: invalid identifier '{name}'")

    if cursor.take("ADD COLUMN"):
        columns.append((_column(session, cursor), None))
    elif cursor.take("DROP COLUMN"):
        del columns[position()]
    elif cursor.take("RENAME COLUMN"):
        i = position()
        cursor.need("TO")
        columns[i] = (replace(table.columns[i], name=cursor.identifier()), table.columns[i].name)
    else:
        cursor.need("ALTER COLUMN")
        i = position()
        has_rows = bool(session.account.db.execute(f"FROM {table.stored} LIMIT 1").fetchall())
        columns[i] = (_altered(table.columns[i], cursor, has_rows=has_rows), table.columns[i].name)
    cursor.end()
    stored = session.account.store([column for column, _ in columns])
    kept = ", ".join(f"{quoted(old)} AS {quoted(column.name)}" for column, old in columns if old)
    session.account.db.execute(f"INSERT INTO {stored} BY NAME SELECT {kept} FROM {table.stored}")
    session.account.discard(table)
    table.columns, table.stored = [column for column, _ in columns], stored
    return None


def _rename(session: Session, name: Name, cursor: Cursor) -> None:
    things, to = session.account.things, session.resolve(cursor.name())
    cursor.end()
    _check_new(session, to, exists=to in things)
    things[to] = things.pop(session.resolve(name))


def _altered(column: Column, cursor: Cursor, *, has_rows: bool) -> Column:
    if attached := governance.attach(column.governance, cursor):
        return replace(column, governance=attached)
    if cursor.take("COMMENT"):
        return replace(column, comment=cursor.string())
    if cursor.take("SET NOT NULL"):
        if has_rows and column.type.duckdb == "JSON":
            raise errors.SqlError(2, "0A000", "A semi-structured column can be set to NOT NULL only in an empty table")
        return replace(column, not_null=True)
    if cursor.take("DROP NOT NULL"):
        return replace(column, not_null=False)
    cursor.need("SET DATA TYPE")
    old, new = column.type, Type.read(cursor)
    if old.name != new.name or old.sizes[1:] != new.sizes[1:] or new.sizes < old.sizes:
        raise errors.SqlError(40052, "22000", f"SQL compilation error: cannot change column from type {old} to {new}")
    return replace(column, type=new)


def drop(session: Session, cursor: Cursor) -> None:
    kind, account = cursor.identifier(), session.account
    if_present = cursor.take("IF EXISTS")
    name = cursor.name()
    cursor.end()
    if kind not in ("DATABASE", "TABLE", "VIEW"):
        raise errors.unknown(f"DROP {kind}")
    name = name if kind == "DATABASE" else session.resolve(name)
    if name not in account.schemas and name not in account.things and not if_present:
        raise errors.missing(kind.title(), ".".join(name))
    account.schemas = {schema for schema in account.schemas if schema[: len(name)] != name}
    for inside in [thing for thing in account.things if thing[: len(name)] == name]:
        account.discard(account.things.pop(inside))


def use(session: Session, cursor: Cursor) -> Result:
    database = cursor.identifier()
    cursor.end()
    if (database,) not in session.account.schemas:
        raise errors.SqlError(2043, "02000", "SQL compilation error: Object does not exist.")
    session.schema = (database, "PUBLIC")
    return DONE


def describe(session: Session, cursor: Cursor) -> Result:
    if cursor.take("RESULT LAST_QUERY_ID ( )"):
        columns = session.last_result.columns
    else:
        cursor.need("TABLE")
        name = session.resolve(cursor.name())
        if isinstance(view := session.find(name), View):
            columns = queries.describe(session, Translator(session, {}, schema=view.schema).sql(parse(view.query)))
        else:
            columns = session.get(Table, name).columns
    cursor.end()
    rows: list[list[str | None]] = [
        [c.name, str(c.type), "COLUMN", "N" if c.not_null else "Y", None, "N", "N", None, None, c.comment] for c in columns
    ]
    return Result.of_text("name,type,kind,null?,default,primary key,unique key,check,expression,comment", rows)
