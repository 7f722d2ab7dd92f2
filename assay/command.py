"""The `assay` command, which runs every management command."""

import os
import sys

from django.core.management import execute_from_command_line


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "assay.settings"
    execute_from_command_line(["assay", *sys.argv[1:]])
