"""The `assay` command, which runs every management command."""

import os
import sys
from pathlib import Path

from django.core.management import execute_from_command_line

DEMO_FOLDER = "assay-demo"


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "assay.settings"
    # The matrices here are small: BLAS threads only spin, and doubled the CPU time of an evaluation.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:2] == ["demo"]:
        isolate_demo()
    execute_from_command_line(["assay", *sys.argv[1:]])


def isolate_demo() -> None:
    """Runs before the settings are read, so that the demo can reach nothing of a real install."""
    folder = Path(os.environ.get("ASSAY_DATA_DIR", ""), DEMO_FOLDER)
    for name in list(os.environ):
        if name.startswith("ASSAY_") or name in ("DATABASE_URL", "REDIS_URL", "EMAIL_URL"):
            del os.environ[name]
    os.environ["ASSAY_DATA_DIR"] = str(folder)
