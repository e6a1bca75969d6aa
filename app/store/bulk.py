"""Write many rows at once, and page through them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec
from sqlalchemy import JSON, Text, cast, column, func, literal, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from app.store.models import Base


def write_rows(
    session: Session,
    model: type[Base],
    rows: Sequence[Mapping[str, Any]],
    existing: Literal["refuse", "keep", "update"] = "refuse",
) -> None:
    """Insert the rows in order. All have the same columns, which hold text, whole numbers or booleans."""
    if not rows:
        return
    table, names = Base.metadata.tables[model.__tablename__], list(rows[0])
    statement: sqlite.Insert | postgresql.Insert
    if session.get_bind().dialect.name == "sqlite":
        statement, parameters = sqlite.insert(table), rows
    else:
        # Without prepared statements, which PgBouncer rules out, a statement for each row is slow.
        records = func.json_to_recordset(cast(literal(msgspec.json.encode(rows).decode(), Text), JSON))
        source = records.table_valued(*(column(name, table.c[name].type) for name in names))
        statement = postgresql.insert(table).from_select(
            names, select(source.render_derived(with_types=True))
        )
        parameters = None
    if existing == "keep":
        statement = statement.on_conflict_do_nothing()
    elif existing == "update":
        changes = {name: statement.excluded[name] for name in names}
        statement = statement.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
    session.connection().execute(statement, parameters)


def follow_indexes(session: Session) -> None:
    """Have the transaction's queries read in the order of an index.

    Until PostgreSQL has statistics on a new account or month, it would sort all of its rows for each page.
    """
    if session.get_bind().dialect.name == "postgresql":
        session.connection().exec_driver_sql("SET LOCAL enable_sort = off")
