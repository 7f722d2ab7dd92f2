"""Finds and writes many rows at once, without building a model instance for each."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, date, datetime
from typing import Any

import msgspec
from django.db import connection
from django.db.models import F, Lookup, Model

# Well below both databases' limits on the parameters of one query.
CHUNK = 5000


def chunks(items: Sequence[Any], size: int = CHUNK) -> Iterable[Sequence[Any]]:
    return (items[start : start + size] for start in range(0, len(items), size))


class Among(Lookup):
    """As `__in` for a text column, but with all the texts in one parameter: quicker, and with no limit."""

    prepare_rhs = False

    def __init__(self, column: str, texts: Collection[str]) -> None:
        super().__init__(F(column), None)
        self.texts = list(texts)

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, _ = self.process_lhs(compiler, connection)
        return f"{column} IN (SELECT value FROM json_each(%s))", [msgspec.json.encode(self.texts).decode()]

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, _ = self.process_lhs(compiler, connection)
        # The driver would take several times as long to write this array.
        quoted = ['"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' for text in self.texts]
        return f"{column} = ANY(%s::text[])", ["{" + ",".join(quoted) + "}"]


def moment(value: datetime | None) -> str | None:
    """A time as both databases take it; Django keeps the connection in UTC."""
    return value.astimezone(UTC).isoformat(" ")[:-6] if value else None


def day(value: date | None) -> str | None:
    return value.isoformat() if value else None


def insert(model: type[Model], columns: str, rows: Iterable[Sequence[Any]]) -> None:
    names = [connection.ops.quote_name(name) for name in columns.split()]
    target = f"{model._meta.db_table} ({', '.join(names)})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(names))})", list(rows))


def insert_like(example: Model, column: str, values: Iterable[Any]) -> None:
    """Rows that differ from an unsaved example in one column."""
    shared = {
        str(field.column): field.get_db_prep_save(getattr(example, field.attname), connection)
        for field in example._meta.concrete_fields
        if field.column != column and not field.primary_key
    }
    insert(type(example), " ".join([column, *shared]), ((value, *shared.values()) for value in values))


def update(model: type[Model], columns: str, rows: Iterable[Sequence[Any]]) -> None:
    """Each row holds the new values, then the id."""
    changes = ", ".join(f"{connection.ops.quote_name(name)} = %s" for name in columns.split())
    with connection.cursor() as cursor:
        cursor.executemany(f"UPDATE {model._meta.db_table} SET {changes} WHERE id = %s", list(rows))
