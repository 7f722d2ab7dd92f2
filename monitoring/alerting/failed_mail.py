"""Each mail that a customer did not get has an alert of its own, which no other mail's success can clear."""

from monitoring.alerting.alerts import clear_alert, raise_alert
from monitoring.models.alerts import Alert, AlertKind, Priority
from monitoring.models.outbox import Message, MessageState
from monitoring.models.pipelines import Pipeline


def report(message: Message, cause: str) -> None:
    # A statement covers every pipeline. Any of them routes the alert, and deletes it, with the customer.
    pipelines = Pipeline.objects.filter(customer=message.customer).order_by("id")
    pipeline = pipelines.filter(slas__notices__message=message).first() or pipelines.first()
    summary = f"The mail “{message.subject}” did not reach every contact. {cause}"
    raise_alert(pipeline, AlertKind.MAIL_FAILED, str(message.pk), priority=Priority.P2, summary=summary)


def clear_settled() -> None:
    alerts = list(Alert.objects.standing().filter(kind=AlertKind.MAIL_FAILED))
    failed = Message.objects.filter(pk__in=[alert.subject for alert in alerts], state=MessageState.FAILED)
    unsettled = {str(pk) for pk in failed.values_list("pk", flat=True)}
    for alert in alerts:
        if alert.subject not in unsettled:
            clear_alert(alert.pipeline, alert.kind, alert.subject, reason="It was sent again or cancelled.")
