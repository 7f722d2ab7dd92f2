from datetime import UTC, datetime, timedelta

import pytest
from django.utils.timezone import now

from accounts.models import User
from monitoring.alerting.alerts import clear_alert, raise_alert
from monitoring.models.alerts import AlertKind, Priority, Silence
from reports.digest import send_due


@pytest.fixture
def admin(db):
    return User.objects.create(email="admin@vendor.example", role="admin")


def drift(pipeline, signal, priority=Priority.P3):
    summary = f"{signal} has shifted."
    return raise_alert(
        pipeline, AlertKind.DRIFT, signal, priority=priority, summary=summary, signals=[signal]
    )


def test_p3_alerts_wait_for_monday_and_go_to_staff_once(pipeline, admin, clock, smtp, slack, deliver):
    send_due()
    for signal in ("<a href=x>", "passing", "silenced"):
        drift(pipeline, signal)
    drift(pipeline, "urgent", Priority.P2)
    clear_alert(pipeline, AlertKind.DRIFT, "passing")
    Silence.objects.create(signal="silenced", author="a", reason="Known", ends_at=now() + timedelta(days=30))

    def run_at(*when):
        clock.move_to(datetime(2026, 6, *when, tzinfo=UTC))
        send_due()
        deliver()
        return [mail["Subject"] for mail in smtp.received]

    assert run_at(22, 7, 59) == []
    assert (
        run_at(22, 8)
        == run_at(28, 23)
        == ["Weekly digest: 2 low-priority alerts in the week to 22 June 2026"]
    )
    mail = smtp.received[0]
    assert mail.envelope == [admin.email] and "<a href=x> has shifted" in mail.get_body("plain").get_content()
    assert "<a href=x>" not in mail.get_body("html").get_content()
    assert run_at(29, 9)[1:] == ["Weekly digest: 1 low-priority alert in the week to 29 June 2026"]


@pytest.mark.parametrize(
    "start", [datetime(2026, 10, 24, 22, tzinfo=UTC), datetime(2026, 3, 28, 22, tzinfo=UTC)]
)
def test_an_hour_that_is_repeated_or_skipped_brings_one_digest(
    pipeline, admin, clock, smtp, deliver, settings, start
):
    settings.DIGEST_TIMEZONE, settings.DIGEST_WEEKDAY, settings.DIGEST_HOUR = "Europe/Berlin", 7, 2
    clock.move_to(start)
    drift(pipeline, "features.pages")
    for _ in range(20):
        send_due()
        clock.shift(timedelta(minutes=20))
    deliver()
    assert len(smtp.received) == 1
