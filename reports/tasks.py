from celery import shared_task

from reports import digest, statements


@shared_task
def issue_statements() -> None:
    statements.issue_due()


@shared_task
def send_digest() -> None:
    digest.send_due()
