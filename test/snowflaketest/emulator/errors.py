"""Failures, with the numbers and states that Snowflake gives them."""

import duckdb


class SqlError(Exception):
    """A failed statement."""

    def __init__(self, code: int, state: str, message: str) -> None:
        super().__init__(message)
        self.code, self.state, self.message = code, state, message


class Aborted(SqlError):
    """A cancelled query. No handler in a block catches it."""

    def __init__(self) -> None:
        super().__init__(604, "57014", "SQL execution canceled")


def syntax(what: str) -> SqlError:
    return SqlError(1003, "42000", f"SQL compilation error: syntax error: {what}")


def unknown(what: str) -> SqlError:
    return SqlError(2, "0A000", f"The emulator does not know {what}")


def missing(kind: str, name: str) -> SqlError:
    return SqlError(2003, "42S02", f"SQL compilation error: {kind} '{name}' does not exist or not authorized.")


def from_duckdb(error: duckdb.Error) -> SqlError:
    text = str(error).partition("\n")[0]
    if "Division by zero" in text:
        return SqlError(100051, "22012", "Division by zero")
    if isinstance(error, duckdb.ConstraintException):
        return SqlError(100072 if "NOT NULL" in text else 100078, "22000", text)
    if isinstance(error, duckdb.DataError | duckdb.InvalidInputException):
        return SqlError(100038, "22018", text)
    return SqlError(904, "42000", f"SQL compilation error: {text}")
