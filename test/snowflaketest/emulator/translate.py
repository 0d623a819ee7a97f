"""Turns a query or a DML statement into DuckDB's SQL. Every kind of node must be named here to pass."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.dialects.snowflake import Snowflake
from sqlglot.errors import ParseError

from . import errors, functions, governance
from .account import Session
from .catalog import Column, Sequence, Table, Type, View, fold, literal, quoted
from .tokens import Cursor, Name


class _Parser(Snowflake.Parser):
    # Calls stay as they were written. sqlglot would map them to DuckDB's, which often differ in the details.
    FUNCTIONS = {}  # noqa: RUF012
    FUNCTION_PARSERS = {name: Snowflake.Parser.FUNCTION_PARSERS[name] for name in ("CAST", "TRY_CAST")}  # noqa: RUF012


_SAME_IN_DUCKDB = frozenset(
    "Add Alias All And Between Boolean Case Column CTE Delete Distinct DPipe EQ Exists From Group GT GTE Having If In "
    "Insert Is Join Like Limit LT LTE Merge Mul Neg NEQ Not Null NullSafeEQ NullSafeNEQ Or Order Ordered Paren "
    "Qualify Schema Select Star Sub Subquery TableAlias Tuple Union Update Values Var When Whens Where Window "
    "With".split()
)
_TYPE_NAMES = {"TIMESTAMPNTZ": "TIMESTAMP_NTZ", "TIMESTAMPLTZ": "TIMESTAMP_LTZ"}


@dataclass
class Variable:
    type: Type
    text: str | None = None

    def sql(self) -> str:
        return f"CAST({literal(self.text)} AS {self.type.duckdb})"


Variables = Mapping[str, Variable]


def parse(cursor: Cursor) -> exp.Expression:
    try:
        trees = _Parser(dialect="snowflake").parse(cursor.rest().tokens, cursor.text)
    except ParseError as error:
        raise errors.syntax(str(error.errors[0]["description"]) if error.errors else str(error)) from error
    if len(trees) != 1 or trees[0] is None:
        raise errors.syntax("expected one statement")
    return trees[0]


def name_of(*parts: exp.Expression) -> Name:
    return tuple(part.name if part.args.get("quoted") else part.name.upper() for part in parts)


def cast(sql: str, to: Type) -> str:
    """Like Snowflake's, it rounds a number and drops a time's offset without a word."""
    if to.duckdb == "JSON":
        return f"sf_to_variant({sql})"
    if to.name == "BINARY":
        return f"unhex(sf_text({sql}))"
    return f"CAST(sf_text({sql}) AS {to.duckdb})"


@dataclass
class Translator:
    session: Session
    variables: Variables
    # In Scripting's own expressions, a variable needs no colon.
    scripting: bool = False
    schema: Name = ()
    # The table that the statement writes, and what it is called in DuckDB.
    target: tuple[exp.Expression, str] | None = None
    _stages: set[Name] = field(default_factory=set)

    def sql(self, tree: exp.Expression) -> str:
        self._stages = {name_of(cte.args["alias"].this) for cte in tree.find_all(exp.CTE)}
        return _Generator(self).generate(tree, copy=False)

    def special(self, node: exp.Expression, sql: Callable[[exp.Expression], str]) -> str | None:
        """The SQL for a node that means something else to DuckDB, or None for one that means the same."""
        match node:
            case exp.Identifier():
                return quoted(*name_of(node))
            case exp.Literal() | exp.RawString():
                return literal(node.name) if not node.is_number else node.name
            case exp.Placeholder():
                return self._variable(node.name.upper())
            case exp.Column() if self.scripting:
                return self._variable(*name_of(node.this))
            case exp.Column() if node.table and node.name.upper() == "NEXTVAL" and not node.this.quoted:
                name = self.session.resolve(name_of(*node.parts[:-1]), self.schema)
                self.session.get(Sequence, name)
                return f"CAST(py_next_value({literal(chr(1).join(name))}) AS DECIMAL(19, 0))"
            case exp.Table() if call := _call_in(node, "TAG_REFERENCES_ALL_COLUMNS"):
                return governance.tagged_columns(self.session, call.expressions[0].name)
            case exp.Table() if call := _call_in(node, "RESULT_SCAN"):
                return self._result(call.expressions[0].name)
            case exp.Table() if call := _call_in(node, "FLATTEN"):
                elements = f"from_json(py_elements({sql(call.expressions[0].expression)}), '[\"VARCHAR\"]')"
                return f'(SELECT unnest({elements})::JSON AS "VALUE") AS {sql(node.args["alias"])}'
            case exp.Table():
                return self._table(node, sql)
            case exp.Lateral() if node.this.name.upper() == "FLATTEN" and len(node.this.expressions) == 1:
                keys = f"from_json(py_keys({sql(node.this.expressions[0].expression)}), '[\"VARCHAR\"]')"
                return f'unnest({keys}) AS {sql(node.args["alias"].this)}("KEY")'
            case exp.Cast():
                return self._cast(node, sql(node.this))
            case exp.Div() | exp.Mod():
                function = "divide" if isinstance(node, exp.Div) else "modulo"
                return f"sf_{function}({sql(node.this)}, {sql(node.expression)})"
            case exp.Anonymous():
                return self._call(node.name.upper(), node.expressions, [sql(a) for a in node.expressions])
            case exp.Subquery() | exp.Exists():
                _check_correlation(node)
        if type(node).__name__ not in _SAME_IN_DUCKDB:
            raise errors.unknown(f"{type(node).__name__} in {node.sql('snowflake')[:80]}")
        return None

    def _variable(self, name: str) -> str:
        if name not in self.variables:
            raise errors.SqlError(904, "42000", f"SQL compilation error: invalid identifier '{name}'")
        return self.variables[name].sql()

    def _cast(self, node: exp.Cast, operand: str) -> str:
        kind = node.to.this.name
        to = Type.of(_TYPE_NAMES.get(kind, kind), tuple(int(size.name) for size in node.to.expressions))
        if isinstance(node, exp.TryCast):
            return f"TRY_CAST(sf_typed({operand}, 'VARCHAR') AS {to.duckdb})"
        return f"sf_to_varchar({operand})" if to.name == "VARCHAR" else cast(operand, to)

    def _call(self, name: str, nodes: list[exp.Expression], arguments: list[str]) -> str:
        match name:
            case "ARRAY_CONSTRUCT" | "OBJECT_CONSTRUCT":
                elements = " || chr(1) || ".join(f"sf_element({argument})" for argument in arguments)
                return f"py_{name.partition('_')[0]}({elements})::JSON"
            case "TRY_TO_DECIMAL":
                return "TRY_CAST(sf_typed({}, 'VARCHAR') AS DECIMAL({}, {}))".format(*arguments)
            case "CURRENT_TRANSACTION":
                return Variable(Type.of("VARCHAR"), str(self.session.transaction or "") or None).sql()
            case "GET_DDL":
                return literal(governance.get_ddl(self.session, nodes[1].name))
            case "CURRENT_VERSION":
                return literal("emulator")
            case "CURRENT_WAREHOUSE":
                return literal(self.session.parameters.get("WAREHOUSE") or None)
            case "EMULATOR_LOCK_WAITERS":
                return str(self.session.account.waiters)
            case "SYSTEM$WAIT":
                self.session.wait(float(next(nodes[0].find_all(exp.Literal)).name))
                return "'waited'"
            case _ if name in functions.MACROS:
                return f"sf_{name}({', '.join(arguments)})"
            case _ if name in functions.SHARED:
                return f"{name}({', '.join(arguments)})"
        raise errors.SqlError(2140, "42601", f"SQL compilation error: Unknown function {name}")

    def _table(self, node: exp.Table, sql: Callable[[exp.Expression], str]) -> str:
        name, alias = name_of(*node.parts), node.args.get("alias")
        joins = "".join(" " + sql(join) for join in node.args.get("joins") or ())
        if self.target and node is self.target[0]:
            if isinstance(node.parent, exp.Schema | exp.Insert):
                return self.target[1]
            source = self.target[1]
        elif name in self._stages:
            source = quoted(*name)
        else:
            source = self._source(self.session.resolve(name, self.schema))
        return f"{source} AS {sql(alias) if alias else quoted(name[-1])}{joins}"

    def _result(self, query: str) -> str:
        result = dict(self.session.results).get(query)
        if result is None:
            raise errors.SqlError(709, "02000", f"Statement {query} not found")
        blank: list[str | None] = [None] * len(result.columns)
        rows = ", ".join(f"({', '.join(map(_typed, result.columns, row))})" for row in [blank, *result.rows])
        return f"(FROM (VALUES {rows}) AS v({', '.join(quoted(column.name) for column in result.columns)}) OFFSET 1)"

    def _source(self, name: Name) -> str:
        thing = self.session.find(name)
        if isinstance(thing, Table):
            return self.session.readable(thing)
        if isinstance(thing, View):
            query = Translator(self.session, {}, schema=thing.schema).sql(parse(thing.query))
            if self.session.account.db.sql(query).columns != [fold(column) for column in thing.columns]:
                raise errors.SqlError(2057, "42601", "SQL compilation error: the view's query gives other columns than it has")
            return f"({query})"
        if name[1] == "INFORMATION_SCHEMA" and name[:1] in self.session.account.schemas:
            return self._information(name[0], name[2])
        raise errors.missing("Object", ".".join(name))

    def _information(self, database: str, view: str) -> str:
        things = [(name[1:], type(thing)) for name, thing in self.session.account.things.items() if name[0] == database]
        kinds: dict[type, str] = {Table: "BASE TABLE", View: "VIEW"}
        match view:
            case "TABLES":
                columns = "TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE"
                rows = [(*name, kinds[kind]) for name, kind in things if kind in kinds]
            case "SEQUENCES":
                columns, rows = "SEQUENCE_SCHEMA, SEQUENCE_NAME", [name for name, kind in things if kind is Sequence]
            case "SCHEMATA":
                columns = "CATALOG_NAME, SCHEMA_NAME"
                rows = [name for name in self.session.account.schemas if name[0] == database and name[1:]]
            case _:
                raise errors.unknown(f"INFORMATION_SCHEMA.{view}")
        blank = ("",) * len(columns.split())
        values = ", ".join(f"({', '.join(map(literal, row))})" for row in [blank, *rows])
        return f"(FROM (VALUES {values}) AS v({fold(columns)}) OFFSET 1)"


def _typed(column: Column, text: str | None) -> str:
    return f"unhex({literal(text)}::VARCHAR)" if column.type.name == "BINARY" else Variable(column.type, text).sql()


def _call_in(node: exp.Expression, name: str) -> exp.Anonymous | None:
    return next((call for call in node.find_all(exp.Anonymous) if call.name.upper() == name), None)


def _check_correlation(subquery: exp.Expression) -> None:
    """Snowflake promises correlated subqueries only in WHERE."""
    if isinstance(subquery.find_ancestor(exp.Where, exp.Select), exp.Where):
        return
    own = {source.alias_or_name for source in subquery.find_all(exp.Table, exp.Subquery, exp.Values, exp.Lateral)}
    if any(column.table and not column.db and column.table not in own for column in subquery.find_all(exp.Column)):
        raise errors.SqlError(2031, "42601", "SQL compilation error: Unsupported subquery type cannot be evaluated")


class _Generator(DuckDB.Generator):
    def __init__(self, translator: Translator) -> None:
        super().__init__(dialect="duckdb", comments=False)
        self._translator = translator

    def sql(self, expression: str | exp.Expression | None, key: str | None = None, comment: bool = True) -> str:
        if isinstance(expression, exp.Expression) and not key:
            special = self._translator.special(expression, self.sql)
            if special is not None:
                return special
        return super().sql(expression, key, comment)
