"""Policies and tags. They are recorded and reported, and hide nothing."""

from . import errors
from .account import Session
from .catalog import Governance, Table, View, fold, literal
from .tokens import Cursor


def attach(to: Governance, cursor: Cursor) -> Governance | None:
    """Reads a clause of ALTER that sets a policy or a tag, if one is next."""
    if cursor.take("SET TAG"):
        cursor.name()
        cursor.need("=")
        cursor.string()
        return Governance(to.policies, tagged=True)
    for verb, kind in (("SET", "MASKING"), ("SET", "PROJECTION"), ("ADD", "ROW ACCESS")):
        if cursor.take(f"{verb} {kind} POLICY"):
            cursor.name()
            if cursor.take("ON"):
                cursor.items()
            return Governance((*to.policies, kind), to.tagged)
    return None


def _clauses(governance: Governance) -> str:
    """As a role sees them that has no rights on the policies and tags."""
    policies = "".join(f" WITH {kind} POLICY #UNKNOWN_POLICY" for kind in governance.policies)
    return policies + " WITH TAG (#UNKNOWN_TAG='#UNKNOWN_VALUE')" * governance.tagged


def get_ddl(session: Session, reference: str) -> str:
    name = session.resolve(Cursor.over(reference).name())
    match session.find(name):
        case View() as view:
            return f"create or replace view {name[-1]}{_clauses(view.governance)} as ...;"
        case Table() as table:
            columns = ",\n".join(f"\t{c.name} {c.type}{_clauses(c.governance)}" for c in table.columns)
            return f"create or replace TABLE {name[-1]} (\n{columns}\n){_clauses(table.governance)};"
    raise errors.missing("Table", reference)


def tagged_columns(session: Session, reference: str) -> str:
    """TAG_REFERENCES_ALL_COLUMNS, in DuckDB's SQL. A column inherits its table's tags."""
    table = session.get(Table, Cursor.over(reference).name())
    names = [c.name for c in table.columns if c.governance.tagged or table.governance.tagged]
    return f"(SELECT unnest([{', '.join(map(literal, names))}]::VARCHAR[]) AS {fold('COLUMN_NAME')})"
