"""A backup that restores into either database.

It is a zip file: `manifest.json` names the migrations that the rows were written under, and each table is a
series of MessagePack members. Restoring migrates to that very state, loads the rows and migrates on, so a
later release opens it.
"""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from django.conf import settings
from django.core.management import CommandError, call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import BinaryField, Model

from monitoring import bulk
from operations import sequences
from operations.snapshot import snapshot, whole_file

FORMAT = 1
ROWS_A_MEMBER = 2000
# A day's sketches, a statement's evidence or an attachment can be a megabyte.
LARGE_ROWS_A_MEMBER = 20
# Whoever was signed in signs in again.
LEFT_OUT = {"django_session"}


def _tables(executor: MigrationExecutor, migrations: list[tuple[str, str]]) -> list[type[Model]]:
    apps = executor.loader.project_state(migrations).apps
    return [
        model for model in apps.get_models(include_auto_created=True) if model._meta.db_table not in LEFT_OUT
    ]


def back_up(path: Path) -> int:
    """Safe while Assay runs. Gives the number of rows."""
    with whole_file(path) as file, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive, snapshot():
        executor = MigrationExecutor(connection)
        applied = sorted(executor.loader.applied_migrations)
        if not applied:
            raise CommandError(
                "This database is empty. Are ASSAY_DATA_DIR and DATABASE_URL those of the server?"
            )
        counts, tables = {}, _tables(executor, applied)
        for model in tables:
            table, columns = model._meta.db_table, [field.attname for field in model._meta.concrete_fields]
            large = any(isinstance(field, BinaryField) for field in model._meta.concrete_fields)
            at_once = LARGE_ROWS_A_MEMBER if large else ROWS_A_MEMBER
            rows = model._base_manager.order_by("pk").values_list(*columns).iterator(at_once)
            counts[table] = 0
            while part := list(islice(rows, at_once)):
                archive.writestr(f"{table}/{counts[table]:012}", msgspec.msgpack.encode([columns, part]))
                counts[table] += len(part)
        manifest = {
            "format": FORMAT,
            "migrations": applied,
            "rows": counts,
            "last_ids": sequences.last_ids(tables),
            "secret_key": settings.SECRET_KEY,
        }
        archive.writestr("manifest.json", json.dumps(manifest, indent=1))
    return sum(counts.values())


def restore(path: Path) -> int:
    with ZipFile(path) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        applied = [(app, name) for app, name in manifest["migrations"]]
        executor = MigrationExecutor(connection)
        _check(manifest, applied, executor)
        graph = executor.loader.graph
        latest = [
            node
            for node in applied
            if not any(c[0] == node[0] and c in applied for c in graph.node_map[node].children)
        ]
        executor.migrate(latest)
        tables = _tables(executor, applied)
        with transaction.atomic(), connection.cursor() as cursor:
            for statement in connection.ops.sql_flush(no_style(), [model._meta.db_table for model in tables]):
                cursor.execute(statement)
            for model in tables:
                for columns, rows in _parts(archive, model):
                    bulk.insert(model, columns, rows)
                if model._base_manager.count() != manifest["rows"][model._meta.db_table]:
                    raise CommandError(
                        f"The backup is incomplete in {model._meta.db_table}. Nothing was restored."
                    )
            sequences.go_on_from(manifest["last_ids"])
            # The key decrypts two-factor and channel secrets.
            if settings.SECRET_KEY_FILE:
                settings.SECRET_KEY_FILE.write_text(manifest["secret_key"])
    call_command("migrate", verbosity=0)
    return sum(manifest["rows"].values())


def _check(manifest: dict[str, Any], applied: list[tuple[str, str]], executor: MigrationExecutor) -> None:
    if manifest["format"] > FORMAT or not executor.loader.graph.nodes.keys() >= set(applied):
        raise CommandError("This backup was made by a later version of Assay. Upgrade first.")
    if not settings.SECRET_KEY_FILE and manifest["secret_key"] != settings.SECRET_KEY:
        raise CommandError(
            "Set ASSAY_SECRET_KEY to the secret_key in the backup's manifest.json, or unset it."
        )
    with connection.cursor() as cursor:
        for table in {"accounts_customer", "accounts_user", "accounts_token"} & set(
            connection.introspection.table_names()
        ):
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
            if cursor.fetchone():
                raise CommandError("This database is in use. Restore into an empty data folder or database.")


def _parts(archive: ZipFile, model: type[Model]) -> Iterator[tuple[str, Iterator[list[Any]]]]:
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    database = transaction.get_connection()
    for member in archive.namelist():
        if member.startswith(f"{model._meta.db_table}/"):
            names, rows = msgspec.msgpack.decode(archive.read(member))
            fields = [by_name[name] for name in names]
            prepared = (
                [
                    field.get_db_prep_save(field.to_python(value), database)
                    for field, value in zip(fields, row, strict=True)
                ]
                for row in rows
            )
            yield " ".join(str(field.column) for field in fields), prepared
