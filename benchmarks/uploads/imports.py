"""`assay import`, on SQLite: each format against JSON Lines, and the memory that a million rows take."""

import io
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from time import perf_counter

from django.core.management import call_command

from benchmarks.kit import row, scratch_install, side_by_side, table
from benchmarks.uploads.documents import documents, write

RECORDS = 20_000
MANY = 1_000_000
# Prints the peak in kilobytes. A child of this larger process would start from its size.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1024 if sys.platform == "darwin" else 1))
"""

scratch_install()
folder = Path(os.environ["ASSAY_DATA_DIR"])

from benchmarks.uploads.install import new_pipeline  # noqa: E402
from monitoring.models.pipelines import PipelineState  # noqa: E402


def command(path: Path) -> list[str]:
    return ["import", "predictions", str(path), "--customer", "acme", "--pipeline", new_pipeline().slug]


def import_here(path: Path) -> None:
    call_command(*command(path), verbosity=0, stdout=io.StringIO())


def cpu_seconds() -> float:
    """With that of child processes, one of which reads each workbook."""
    return sum(os.times()[:4])


endings = {"JSON Lines": "jsonl", "CSV": "csv", "Parquet": "parquet", "xlsx": "xlsx"}
files = [write(folder / f"few.{ending}", documents(RECORDS)) for ending in endings.values()]
seconds = side_by_side(*(partial(import_here, file) for file in files), rounds=3, clock=cpu_seconds)
table(f"Import of {RECORDS:,} predictions", "Records a CPU second", "Time against JSON Lines", "Goal")
for name, taken in zip(endings, seconds, strict=True):
    goal = "" if name in ("JSON Lines", "xlsx") else "2 or less"
    row(name, f"{RECORDS / taken:,.0f}", f"{taken / seconds[0]:.2f}", goal)

table("Import of a model's log as CSV", "File", "Seconds", "Peak memory (goal: under 500 MB)")
file = write(folder / "many.csv", documents(MANY, features=4, fields=1))
start = perf_counter()
peak = subprocess.check_output([sys.executable, "-c", PEAK, sys.executable, "-m", "assay", *command(file)])
taken = perf_counter() - start
assert PipelineState.objects.latest("pk").predictions == MANY
row(f"{MANY:,} rows", f"{file.stat().st_size / 1e6:.0f} MB", f"{taken:.1f}", f"{float(peak) / 1000:.0f} MB")
