"""The upload page's preview and import, and undo, as the file and the pipeline grow. On SQLite."""

import io
from collections.abc import Iterator
from time import process_time
from typing import Any

from django.core.management import call_command
from django.test import Client

from benchmarks.kit import row, scratch_install, table
from benchmarks.uploads.documents import Document, as_lines, documents

scratch_install()
call_command("collectstatic", interactive=False, verbosity=0, ignore_patterns=["rest_framework", "redoc"])

from accounts.models import User  # noqa: E402
from benchmarks.uploads.install import new_pipeline  # noqa: E402
from monitoring.models.pipelines import Pipeline  # noqa: E402
from tests.factories import add_sla, settle  # noqa: E402

client = Client(SERVER_NAME="localhost")
client.force_login(User.objects.create(email="admin@example.com", role="admin"))


def timed(pipeline: Pipeline, page: str, status: int, **form: Any) -> str:
    start = process_time()
    reply = client.post(f"/staff/customers/acme/pipelines/{pipeline.slug}/uploads/{page}/", form)
    seconds = process_time() - start
    assert reply.status_code == status and b"can't be imported" not in reply.content
    settle(pipeline)
    return f"{seconds:.2f}"


def send(pipeline: Pipeline, kind: str, content: bytes, step: str) -> str:
    status = 302 if step == "import" else 200
    return timed(pipeline, "new", status, kind=kind, file=io.BytesIO(content), step=step)


def labels(records: Iterator[Document]) -> Iterator[Document]:
    for record in records:
        yield {"id": record["id"]} | {name: output["value"] for name, output in record["fields"].items()}


table("Upload page, CPU seconds", "Stored predictions", "Preview with figures", "Import", "Undo")
for stored, sizes in ((3_000, [300, 3_000]), (30_000, [300])):
    pipeline = new_pipeline()
    add_sla(pipeline)
    send(pipeline, "predictions", as_lines(documents(stored)), "import")
    send(pipeline, "predictions", as_lines(documents(1, "warm-up")), "preview")
    for kind in ("predictions", "labels"):
        for size in sizes:
            content = as_lines(documents(size, "new") if kind == "predictions" else labels(documents(size)))
            times = [send(pipeline, kind, content, step) for step in ("figures", "import")]
            times.append(timed(pipeline, f"{pipeline.uploads.latest('pk').pk}/undo", 302))
            row(f"{kind.capitalize()} of {size:,} documents", f"{stored:,}", *times)
