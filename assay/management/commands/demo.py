from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import CommandError, call_command

from assay.command import DEMO_FOLDER
from assay.management.commands import serve
from monitoring.demo.logins import issue_logins
from monitoring.demo.showcase import show
from monitoring.demo.stories import STORIES
from reports.statements import issue_now


class Command(serve.Command):
    help = "Loads simulated customers into a data folder of its own, prints logins and serves."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--no-serve", action="store_true", help="only load the data")
        parser.add_argument(
            "--reset", action="store_true", help="delete all that is in the demo and start again"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if settings.DATA_DIR.name != DEMO_FOLDER:
            raise CommandError("Start the demo as `assay demo`, which keeps it apart from real data.")
        call_command("migrate", verbosity=0)
        if options["reset"]:
            call_command("flush", interactive=False, verbosity=0)
        self.stdout.write(f"Simulated customers, kept in {settings.DATA_DIR}:")
        for story in STORIES:
            issue_now(show(story).customer)
            self.stdout.write(f"  {story.name:<21}{story.plot}")
            self.stdout.flush()
        self.stdout.write("\nSign in with one of these. The passwords are new at every start.")
        for role, email, password in issue_logins():
            self.stdout.write(f"  {role:<10}{email:<30}{password}")
        self.stdout.write("")
        if not options["no_serve"]:
            super().handle(**options)
