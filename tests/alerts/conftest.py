import pytest

from accounts.models import User
from monitoring.alerting.alerts import raise_alert


@pytest.fixture
def admin(db):
    return User.objects.create(email="boss@vendor.example", role="admin")


@pytest.fixture
def finding(pipeline):
    """Reports a condition as a rule would."""

    def report(subject="features.pages", priority="P2", kind="drift", on=pipeline, **details):
        details = {"summary": f"{subject} moved.", "signals": [subject], **details}
        return raise_alert(on, kind, subject, priority=priority, **details)

    return report
