"""Snowflake Scripting: blocks, variables, IF, RAISE, RETURN and handlers. Also where each statement is sent on."""

from collections.abc import Sequence
from dataclasses import dataclass

import duckdb
from sqlglot import exp

from . import ddl, errors, queries, stages
from .account import Session
from .catalog import DONE, Column, Result, Type
from .errors import SqlError
from .tokens import Cursor
from .translate import Translator, Variable, cast, parse


@dataclass
class If:
    condition: Cursor
    body: list["Statement"]


@dataclass
class Block:
    declarations: list[Cursor]
    body: list["Statement"]
    handlers: dict[str, list["Statement"]]


Statement = Cursor | If | Block


class _Return(Exception):
    def __init__(self, result: Result) -> None:
        self.result = result


class _Raised(SqlError):
    def __init__(self, name: str, code: int, message: str) -> None:
        super().__init__(code, "P0001", message)
        self.name = name


def execute(session: Session, text: str, bound: Sequence[str] = ()) -> Result:
    """Runs what a client sent, which is one statement or one block."""
    if text.startswith("PUT "):
        with session.account.turn:
            return stages.put(session, text)
    cursor = Cursor.over(text)
    cursor.bind(bound)
    statement = _statement(cursor)
    cursor.end()
    if bound and not isinstance(statement, Cursor):
        raise errors.unknown("bound values in a block")
    try:
        result = _Scope(session, {}, {}).run(statement)
    except _Return as returned:
        return returned.result
    return result or Result([Column("anonymous block", Type.of("VARCHAR"))], [[None]])


def _statement(cursor: Cursor) -> Statement:
    statement: Statement
    if cursor.word() == "DECLARE" or (cursor.word() == "BEGIN" and cursor.word(1) not in ("TRANSACTION", ";", "")):
        statement = _block(cursor)
    elif cursor.take("IF"):
        (condition,) = cursor.items()
        cursor.need("THEN")
        statement = If(condition, _statements(cursor))
        cursor.need("END IF")
    else:
        statement = cursor.until(";")
    if not cursor.done:
        cursor.need(";")
    return statement


def _statements(cursor: Cursor) -> list[Statement]:
    statements = []
    while cursor.word() not in ("END", "EXCEPTION", "WHEN"):
        if cursor.done:
            raise cursor.unexpected()
        statements.append(_statement(cursor))
    if not statements:
        raise cursor.unexpected()
    return statements


def _block(cursor: Cursor) -> Block:
    declarations = []
    if cursor.take("DECLARE"):
        while cursor.word() != "BEGIN":
            declarations.append(cursor.until(";"))
            cursor.need(";")
    cursor.need("BEGIN")
    block = Block(declarations, _statements(cursor), {})
    if cursor.take("EXCEPTION"):
        while cursor.take("WHEN"):
            name = cursor.identifier()
            cursor.need("THEN")
            block.handlers[name] = _statements(cursor)
    cursor.need("END")
    return block


@dataclass
class _Scope:
    session: Session
    variables: dict[str, Variable]
    exceptions: dict[str, _Raised]

    def run(self, statement: Statement) -> Result | None:
        match statement:
            case Block():
                _Scope(self.session, dict(self.variables), dict(self.exceptions))._block(statement)
            case If() if self._evaluate(statement.condition, Type.of("BOOLEAN")) == "true":
                self._all(statement.body)
            case Cursor():
                return self._simple(statement.rest())
        return None

    def _all(self, statements: list[Statement]) -> None:
        for statement in statements:
            self.run(statement)

    def _block(self, block: Block) -> None:
        for declaration in block.declarations:
            self._declare(declaration.rest())
        try:
            self._all(block.body)
        except errors.Aborted:
            raise
        except SqlError as error:
            handler = block.handlers.get(error.name if isinstance(error, _Raised) else "", block.handlers.get("OTHER"))
            if handler is None:
                raise
            self.variables["SQLCODE"] = Variable(Type.of("NUMBER"), str(error.code))
            self.variables["SQLSTATE"] = Variable(Type.of("VARCHAR"), error.state)
            self.variables["SQLERRM"] = Variable(Type.of("VARCHAR"), error.message)
            self._all(handler)

    def _declare(self, cursor: Cursor) -> None:
        name = cursor.identifier()
        if cursor.take("EXCEPTION"):
            code, message = cursor.items()
            self.exceptions[name] = _Raised(name, code.integer(), message.string())
            if not -20999 <= self.exceptions[name].code <= -20000:
                raise errors.syntax("an exception's number is from -20999 to -20000")
        else:
            variable = self.variables[name] = Variable(Type.read(cursor))
            if cursor.take("DEFAULT"):
                variable.text = self._evaluate(cursor.until(), variable.type)
        cursor.end()

    def _variable(self, name: str) -> Variable:
        if name not in self.variables:
            raise SqlError(904, "42000", f"SQL compilation error: invalid identifier '{name}'")
        return self.variables[name]

    def _evaluate(self, cursor: Cursor, kind: Type) -> str | None:
        with _Turn(self.session):
            tree = parse(cursor)
            if tree.find(exp.Select) and not isinstance(tree, exp.Subquery) and not self.session.lenient:
                raise errors.unknown("a query that is only part of a Scripting expression")
            sql = Translator(self.session, self.variables, scripting=not isinstance(tree, exp.Subquery)).sql(tree)
            return queries.select(self.session, "SELECT " + cast(sql, kind)).rows[0][0]

    def _simple(self, cursor: Cursor) -> Result | None:
        if cursor.word(1) == ":=":
            variable = self._variable(cursor.identifier())
            cursor.need(":=")
            variable.text = self._evaluate(cursor, variable.type)
        elif cursor.take("RETURN"):
            raise _Return(Result.of_text("anonymous block", [[self._evaluate(cursor, Type.of("VARCHAR"))]]))
        elif cursor.take("RAISE"):
            raise self.exceptions.get(cursor.identifier()) or errors.syntax("the exception is not declared")
        elif cursor.take("EXECUTE IMMEDIATE"):
            text = cursor.string()
            cursor.end()
            return execute(self.session, text)
        else:
            with _Turn(self.session):
                result = self.session.last_result = self._sql(cursor)
            self.variables["SQLROWCOUNT"] = Variable(Type.of("NUMBER"), result.rows[0][0] if result.is_dml else None)
            return result
        return None

    def _sql(self, cursor: Cursor) -> Result:
        session = self.session
        for words, control in {
            "BEGIN TRANSACTION": session.begin,
            "COMMIT": session.commit,
            "ROLLBACK": session.rollback,
        }.items():
            if cursor.take(words):
                cursor.end()
                control()
                return DONE
        for word, define in {"CREATE": ddl.create, "ALTER": ddl.alter, "DROP": ddl.drop}.items():
            if cursor.take(word):
                session.commit()  # as all DDL does, on a temporary table too
                define(session, cursor)
                return DONE
        if cursor.take("USE DATABASE"):
            return ddl.use(session, cursor)
        if cursor.take("DESCRIBE"):
            return ddl.describe(session, cursor)
        if cursor.take("COPY INTO"):
            return stages.copy(session, cursor)
        if cursor.word() == "SELECT":
            columns = cursor.until("INTO")
            if cursor.take("INTO"):
                return self._select_into(columns, cursor)
            cursor = columns
        return queries.run(session, parse(cursor), self.variables)

    def _select_into(self, columns: Cursor, cursor: Cursor) -> Result:
        if any(token.text.upper() == "SELECT" for token in columns.tokens[1:]) and not self.session.lenient:
            raise SqlError(1002, "42601", "SQL compilation error: INTO clause is not allowed in this context")
        targets: list[Variable] = []
        while not targets or cursor.take(","):
            cursor.need(":")
            targets.append(self._variable(cursor.identifier()))
        query = Cursor(cursor.text, columns.tokens + cursor.rest().tokens)
        result = queries.run(self.session, parse(query), self.variables)
        if len(result.rows) != 1 or len(result.columns) != len(targets):
            raise SqlError(92228, "P0000", "A SELECT INTO statement expects exactly 1 row, and a column for each variable")
        for variable, text in zip(targets, result.rows[0], strict=True):
            variable.text = text
        return DONE


@dataclass
class _Turn:
    """One statement's time with the account. Other sessions run between two statements."""

    session: Session

    def __enter__(self) -> None:
        self.session.check_aborted()
        self.session.account.turn.acquire()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.session.account.turn.release()
        if isinstance(error, duckdb.Error):
            raise errors.from_duckdb(error) from error
