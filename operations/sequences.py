"""Where each table's ids have got to.

That can be past its highest row, after an undo. A draw passes over every prediction up to the last id that it
saw, so an id that was given out again would have no chance of being audited.
"""

from collections.abc import Iterable, Mapping

from django.db import connection
from django.db.models import AutoField, Model


def last_ids(models: Iterable[type[Model]]) -> dict[str, int]:
    query = (
        "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id')::regclass)"
        if connection.vendor == "postgresql"
        else "SELECT max(seq) FROM sqlite_sequence WHERE name = %s"
    )
    found = {}
    with connection.cursor() as cursor:
        for table in (model._meta.db_table for model in models if isinstance(model._meta.pk, AutoField)):
            cursor.execute(query, [table])
            if last := cursor.fetchone()[0]:
                found[table] = last
    return found


def go_on_from(ids: Mapping[str, int]) -> None:
    with connection.cursor() as cursor:
        for table, last in ids.items():
            if connection.vendor == "postgresql":
                cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last])
            else:
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
                cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, last])
