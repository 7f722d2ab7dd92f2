import subprocess
import sys

from benchmarks.kit import table


def run(module: str, *arguments: str) -> None:
    """Django is set up once a process, so each database takes one of its own."""
    subprocess.run([sys.executable, "-m", f"benchmarks.uploads.{module}", *arguments], check=True)


table(
    "Upload over HTTP",
    "Records a second",
    "DRF and bulk_create",
    "Ratio (goal: 4 or more)",
    "Bare decode and insert",
    "Ratio (goal: 0.5 or more)",
)
for database in ("SQLite", "PostgreSQL"):
    run("over_http", database)
run("imports")
run("preview_and_undo")
