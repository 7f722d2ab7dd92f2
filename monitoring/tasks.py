"""Each task finds its work in the database, so a lost or doubled message changes only latency."""

from celery import shared_task

from monitoring.alerting import delivery, failed_mail, feeds, holds, plan_alerts, triage, watchdog
from monitoring.diagnosis import run as diagnosis
from monitoring.evaluation import run


@shared_task
def evaluate_due() -> None:
    run.evaluate_due()


@shared_task
def deliver_due() -> None:
    delivery.deliver_due()


@shared_task
def watch() -> None:
    triage.tend()
    feeds.clear_resumed()
    failed_mail.clear_settled()
    watchdog.watch()


@shared_task
def watch_feeds() -> None:
    feeds.watch_feeds()


@shared_task
def tend_incidents() -> None:
    holds.end_due_holds()
    plan_alerts.review_missing_plans()


@shared_task
def diagnose_due() -> None:
    diagnosis.diagnose_due()
