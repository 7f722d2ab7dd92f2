"""What reviewers do with alerts. Each action takes any number of them, and all change or none."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.timezone import now

from accounts.access import STAFF
from accounts.models import User, log
from monitoring.alerting.alerts import close, reset
from monitoring.alerting.routing import announce, follow_up
from monitoring.drift.alerts import accept_as_normal
from monitoring.models.alerts import Alert, AlertState, Decision, Silence
from monitoring.models.outbox import Action

LONGEST_PAUSE = timedelta(days=366)
NEW_VERSION = (Decision.RETRAIN, Decision.ROLL_BACK)
CHECKLIST = {
    "data_quality": (
        "Data quality",
        "Is the feed broken? Look for missing values, new types and impossible ranges.",
    ),
    "performance": ("Performance", "Has audited accuracy fallen, or only the inputs moved?"),
    "segment": ("Segment", "Is it one document class, source or model version, or all of them?"),
    "response": ("Response", "Fix the feed, retrain, roll back, add a feature, or accept it."),
}


MOST_AT_ONCE = 500
MAX_COMMENT = 4000


def possible_owners() -> QuerySet[User]:
    return User.objects.filter(role__in=STAFF, is_active=True).order_by("email")


def _locked(alerts: Iterable[Alert]) -> list[Alert]:
    rows = Alert.objects.filter(pk__in=[alert.pk for alert in alerts]).order_by("pk")
    return list(rows.select_related("pipeline__customer").select_for_update(of=["self"]))


def _unresolved(alerts: Iterable[Alert]) -> list[Alert]:
    """Another reviewer or a rule may just have resolved some, which is no error."""
    return [alert for alert in _locked(alerts) if alert.resolved_at is None]


def _respond(alert: Alert, actor: object) -> None:
    alert.acknowledged_at = alert.acknowledged_at or now()
    alert.announce_at = None
    if alert.owner_id is None and isinstance(actor, User):
        alert.owner = actor


@transaction.atomic
def acknowledge(alerts: Iterable[Alert], actor: object) -> list[Alert]:
    changed = [alert for alert in _unresolved(alerts) if alert.state != AlertState.ACKNOWLEDGED]
    for alert in changed:
        _respond(alert, actor)
        alert.state, alert.snoozed_until = AlertState.ACKNOWLEDGED, None
        alert.save()
        alert.record("acknowledged", actor=actor)
        follow_up(alert, Action.ACKNOWLEDGE)
    return changed


@transaction.atomic
def assign(alerts: Iterable[Alert], actor: object, owner: User | None) -> list[Alert]:
    changed = [alert for alert in _locked(alerts) if alert.owner_id != (owner and owner.pk)]
    for alert in changed:
        alert.owner = owner
        alert.save()
        alert.record("assigned", f"To {owner or 'nobody'}.", actor)
    return changed


@transaction.atomic
def comment(alerts: Iterable[Alert], actor: object, text: str) -> list[Alert]:
    changed = list(alerts)
    for alert in changed:
        alert.record("commented", text, actor)
    return changed


@transaction.atomic
def check(alerts: Iterable[Alert], actor: object, steps: Iterable[str]) -> list[Alert]:
    done = [step for step in CHECKLIST if step in steps]
    changed = [alert for alert in _locked(alerts) if alert.checked != done]
    for alert in changed:
        alert.checked = done
        alert.save()
        alert.record("checked", ", ".join(CHECKLIST[step][0] for step in done) or "Nothing", actor)
    return changed


@transaction.atomic
def snooze(alerts: Iterable[Alert], actor: object, until: date) -> list[Alert]:
    if not now().date() < until <= now().date() + LONGEST_PAUSE:
        raise ValidationError({"until": "Choose a date after today and within a year."})
    changed = _unresolved(alerts)
    for alert in changed:
        _respond(alert, actor)
        alert.state, alert.snoozed_until = AlertState.SNOOZED, until
        alert.save()
        alert.record("snoozed", f"Until {until.day} {until:%B %Y}.", actor)
        follow_up(alert, Action.ACKNOWLEDGE)
    return changed


@transaction.atomic
def resolve(
    alerts: Iterable[Alert], actor: object, decision: str, model_version: str = "", text: str = ""
) -> list[Alert]:
    """Also records the decision on an alert that cleared by itself, or corrects an earlier one."""
    if decision not in NEW_VERSION:
        model_version = ""
    elif not model_version:
        raise ValidationError(
            {"model_version": "Name the model version that takes over, so the fix can be proven."}
        )
    changed = [a for a in _locked(alerts) if (a.decision, a.model_version) != (decision, model_version)]
    for alert in changed:
        alert.decision, alert.model_version = decision, model_version
        if alert.resolved_at is None:
            _respond(alert, actor)
            close(alert)
        alert.save()
        words = Decision(decision).label + (f", to {model_version}" if model_version else "")
        alert.record("resolved", f"{words}. {text}".strip(), actor)
    return changed


@transaction.atomic
def accept(alerts: Iterable[Alert], actor: object) -> list[Alert]:
    """Resolves drift as expected, and makes the present state its signal's baseline."""
    changed = sorted(alerts, key=lambda alert: alert.pipeline_id or 0)
    for alert in changed:
        accept_as_normal(alert, actor)
    for alert in _locked(changed):
        _respond(alert, actor)
        alert.decision = alert.decision or Decision.EXPECTED
        alert.save()
    return changed


@transaction.atomic
def reopen(alerts: Iterable[Alert], actor: object) -> list[Alert]:
    """Puts alerts back in the queue, without telling the channels again."""
    changed = [alert for alert in _locked(alerts) if alert.state != AlertState.OPEN]
    for alert in changed:
        if alert.cleared_at:
            raise ValidationError(f"Alert {alert.pk} can’t be reopened: its condition is over.")
        reset(alert)
        alert.owed = False
        alert.save()
        alert.record("reopened", actor=actor)
    return changed


def tend() -> None:
    """Wakes snoozed alerts, repeats unanswered pages, and sends what an ended silence kept back."""
    due = Alert.objects.filter(Q(announce_at__lte=now()) | Q(snoozed_until__lte=now().date()))
    if not due.exists():
        return
    with transaction.atomic():
        # An alert that an evaluation is changing can wait for the next round.
        for alert in due.select_for_update(skip_locked=True):
            if alert.state == AlertState.SNOOZED:
                reset(alert)
                alert.owed = True
                alert.record("woke", "The snooze ended, and the condition still holds.")
            announce(alert)
            alert.save()


@transaction.atomic
def add_silence(actor: object, *, ends_at: datetime, **scope: Any) -> Silence:
    if not now() < ends_at <= now() + LONGEST_PAUSE:
        raise ValidationError({"ends_at": "Choose a time in the future and within a year."})
    silence = Silence(author=str(actor), ends_at=ends_at, **scope)
    if silence.pipeline:
        if silence.customer not in (None, silence.pipeline.customer):
            raise ValidationError({"pipeline": "This pipeline belongs to another customer."})
        silence.customer = silence.pipeline.customer
    silence.full_clean(exclude=["author"])
    silence.save()
    log(actor, "silence.add", f"Silenced alerts: {silence.reason}", silence.customer, ends_at=ends_at)
    return silence


@transaction.atomic
def end_silence(silence: Silence, actor: object) -> None:
    if silence.ends_at > now():
        Alert.objects.filter(owed=True, announce_at=silence.ends_at).update(announce_at=now())
        silence.ends_at = now()
        silence.save()
        log(actor, "silence.end", f"Ended a silence early: {silence.reason}", silence.customer)
