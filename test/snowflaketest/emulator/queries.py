"""Runs queries and DML."""

import datetime
from decimal import Decimal

from sqlglot import exp

from . import errors, variant
from .account import Session
from .catalog import Column, Result, Table, Type, unfold
from .translate import Translator, Variables, name_of


def run(session: Session, tree: exp.Expression, variables: Variables) -> Result:
    if isinstance(tree, exp.Query):
        return select(session, Translator(session, variables).sql(tree))
    if not isinstance(tree, exp.Insert | exp.Update | exp.Delete | exp.Merge):
        raise errors.unknown(f"the statement {tree.sql('snowflake')[:80]}")
    node = tree.this.this if isinstance(tree.this, exp.Schema) else tree.this
    table = session.get(Table, name_of(*node.parts))
    stored = session.writable(table, locks=not isinstance(tree, exp.Insert))
    if isinstance(tree, exp.Insert):
        _check_insert(session, tree, table, variables)
    count = session.account.db.execute(Translator(session, variables, target=(node, stored)).sql(tree)).fetchall()
    return Result([Column("number of rows", Type.of("NUMBER"))], [[str(count[0][0])]], is_dml=True)


def _check_insert(session: Session, tree: exp.Insert, table: Table, variables: Variables) -> None:
    """Refuses two things that DuckDB would take: text for a VARIANT, and a VARIANT made in VALUES."""
    if isinstance(tree.expression, exp.Values):
        if any(call.name.upper() in ("PARSE_JSON", "TO_VARIANT") for call in tree.find_all(exp.Anonymous)):
            raise errors.SqlError(2014, "22000", "SQL compilation error: Invalid expression in VALUES clause")
        return
    names = name_of(*tree.this.expressions) or tuple(column.name for column in table.columns)
    variants = [column.name for column in table.columns if column.type.duckdb == "JSON" and column.name in names]
    if variants:
        given = session.account.db.sql(Translator(session, variables).sql(tree.expression.copy())).types
        if any(name in variants and str(kind) == "VARCHAR" for name, kind in zip(names, given, strict=False)):
            raise errors.SqlError(2023, "22000", "SQL compilation error: expecting VARIANT but got VARCHAR")


def describe(session: Session, sql: str) -> list[Column]:
    relation = session.account.db.sql(sql)
    pairs = zip(relation.columns, relation.types, strict=True)
    return [Column(unfold(name), Type.from_duckdb(str(kind))) for name, kind in pairs]


def select(session: Session, sql: str) -> Result:
    db = session.account.db.execute(sql)
    columns = [Column(unfold(column[0]), Type.from_duckdb(str(column[1]))) for column in db.description]
    return Result(columns, [[_text(value) for value in row] for row in db.fetchall()])


def _text(value: object) -> str | None:
    match value:
        case None:
            return None
        case bool():
            return variant.spell(value)
        case bytes():
            return value.hex().upper()
        case Decimal():
            return format(value, "f")
        case datetime.datetime():
            return value.replace(tzinfo=None).isoformat(" ")
    return str(value)
