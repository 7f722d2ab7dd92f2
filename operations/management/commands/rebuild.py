from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from monitoring.evaluation.rebuild import rebuild
from monitoring.models.pipelines import Pipeline


class Command(BaseCommand):
    help = "Has outcomes, summaries and readings worked out again from the raw rows, in the background."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--customer", metavar="SLUG", help="default: every customer")

    def handle(self, *, customer: str | None, **options: Any) -> None:
        pipelines = Pipeline.objects.filter(customer__slug=customer) if customer else Pipeline.objects.all()
        if not pipelines:
            raise CommandError("There is no such pipeline to rebuild.")
        for pipeline in pipelines:
            rebuild(pipeline)
        self.stdout.write(f"Pipelines queued: {len(pipelines)}. Each is done when it is up to date again.")
