from celery import shared_task

from operations import retention


@shared_task
def drop_expired() -> None:
    retention.drop_expired()
