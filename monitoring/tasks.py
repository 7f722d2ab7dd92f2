"""Each task finds its work in the database, so a lost or doubled message changes only latency."""

from celery import shared_task

from monitoring.evaluation import run


@shared_task
def evaluate_due() -> None:
    run.evaluate_due()
