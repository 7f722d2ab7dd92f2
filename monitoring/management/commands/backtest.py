from argparse import ArgumentParser
from datetime import date
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError

from monitoring.drift import words
from monitoring.drift.backtest import backtest, period
from monitoring.drift.settings import DEFAULTS
from monitoring.models.pipelines import Pipeline


class Command(BaseCommand):
    help = "Lists the drift, decile and data-quality alerts that thresholds would have raised. Sends nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--customer", required=True)
        parser.add_argument("--pipeline", required=True)
        parser.add_argument(
            "--from", dest="first", type=date.fromisoformat, help="default: 90 days before the end"
        )
        parser.add_argument("--to", dest="last", type=date.fromisoformat, help="default: today")
        thresholds = parser.add_argument_group("thresholds", "Those not given are the pipeline’s own.")
        for name in DEFAULTS:
            thresholds.add_argument(f"--{name.replace('_', '-')}", type=float, metavar="N")

    def handle(
        self, customer: str, pipeline: str, first: date | None, last: date | None, **options: Any
    ) -> None:
        found = Pipeline.objects.filter(customer__slug=customer, slug=pipeline).first()
        if found is None:
            raise CommandError(f"There is no pipeline “{pipeline}” of a customer “{customer}”.")
        try:
            dates = period(found, first, last)
            raised = backtest(
                found, dates, {name: options[name] for name in DEFAULTS if options[name] is not None}
            )
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        for alert in raised:
            summary = "".join(letter if letter.isprintable() else " " for letter in alert.summary)
            self.stdout.write(f"{alert.opened}  {alert.closed or 'still open'}  {alert.priority}  {summary}")
        self.stdout.write(f"Alerts from {words.period(dates)}: {len(raised)}. Nothing was sent.")
