"""Posts to a real `assay serve`, and waits for the reply that follows the commit."""

import os
import sys
from statistics import median
from tempfile import TemporaryDirectory

import msgspec

from benchmarks.kit import row, scratch_install, side_by_side
from benchmarks.uploads.documents import as_lines, documents
from tests.services import Install, eventually

RECORDS = 10_000
ROUNDS = 5


def measure(install: Install) -> list[float]:
    from benchmarks.uploads.baselines import bare, with_serializers
    from benchmarks.uploads.install import new_pipeline

    client = install.serve().client()
    address = f"customers/acme/pipelines/{new_pipeline().slug}/"
    plain, least = (new_pipeline().uploads.create(kind="predictions") for _ in range(2))

    def post(lines: bytes) -> None:
        headers = {"Content-Type": "application/x-ndjson"}
        reply = client.post(address + "predictions/", content=lines, headers=headers)
        assert reply.json().get("created") == RECORDS, reply.text

    def one_round(number: int) -> list[float]:
        records = list(documents(RECORDS, f"round-{number}"))
        array, lines = msgspec.json.encode(records), as_lines(records)
        # The evaluation that follows an upload would slow whatever ran next.
        eventually(lambda: client.get(address).json()["up_to_date"], 300)
        return side_by_side(
            lambda: with_serializers(plain, array), lambda: bare(least, lines), lambda: post(lines), rounds=1
        )

    post(as_lines(documents(RECORDS, "warm-up")))
    return [RECORDS / median(seconds) for seconds in zip(*map(one_round, range(ROUNDS)), strict=True)]


with TemporaryDirectory() as folder, Install(folder) as install:
    if sys.argv[1] == "PostgreSQL":
        install.with_postgres()
    scratch_install(install.env.get("DATABASE_URL", ""))
    install.env["ASSAY_DATA_DIR"] = os.environ["ASSAY_DATA_DIR"]
    plain, least, ours = measure(install)
    row(
        sys.argv[1],
        f"{ours:,.0f}",
        f"{plain:,.0f}",
        f"{ours / plain:.1f}",
        f"{least:,.0f}",
        f"{ours / least:.2f}",
    )
