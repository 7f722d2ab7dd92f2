from uuid import uuid4

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.utils.timezone import now

from accounts.models import Customer
from monitoring.models.alerts import Alert


class ChannelKind(models.TextChoices):
    PAGERDUTY = "pagerduty", "PagerDuty"
    SLACK = "slack", "Slack"
    EMAIL = "email", "E-mail"
    WEBHOOK = "webhook", "Webhook"
    ALERTMANAGER = "alertmanager", "Alertmanager"


class Channel(models.Model):
    """Somewhere that the staff hear of alerts."""

    name = models.CharField(max_length=100)
    kind = models.CharField(max_length=12, choices=ChannelKind)
    priorities = models.JSONField(default=list)
    customer = models.ForeignKey(Customer, models.CASCADE, null=True, blank=True, related_name="channels")
    enabled = models.BooleanField(default=True)
    recipients = models.JSONField(default=list, blank=True)
    host = models.CharField(max_length=300, blank=True, help_text="All that is shown of its address.")
    encrypted_url = models.TextField(blank=True)
    encrypted_secret = models.TextField(blank=True)
    refresh_at = models.DateTimeField(null=True, help_text="When Alertmanager next hears what still fires.")
    created_at = models.DateTimeField(default=now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class Lane(models.Model):
    """The right to send through one channel, or to the mail server. One worker holds it at a time."""

    name = models.CharField(max_length=30, primary_key=True)
    lease = models.UUIDField(null=True)
    free_at = models.DateTimeField(default=now, help_text="The end of its lease, or of a pause.")


class MessageState(models.TextChoices):
    UNSENT = "unsent", "Unsent: no mail server"
    QUEUED = "queued"
    SENT = "sent"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Action(models.TextChoices):
    TRIGGER = "trigger", "Alert"
    ACKNOWLEDGE = "acknowledge", "Acknowledgement"
    RESOLVE = "resolve", "Resolution"
    NOTE = "note", "Message"


class Message(models.Model):
    """A row of the outbox. It is written in the transaction that made it necessary, and sent afterwards."""

    key = models.CharField(max_length=300, null=True, unique=True, help_text="Stops a second copy.")  # noqa: DJ001
    customer = models.ForeignKey(Customer, models.CASCADE, null=True, related_name="messages")
    alert = models.ForeignKey(Alert, models.CASCADE, null=True, related_name="messages")
    channel = models.ForeignKey(Channel, models.CASCADE, null=True, related_name="messages")
    thread = models.CharField(max_length=100, blank=True, help_text="A thread's messages leave in order.")
    action = models.CharField(max_length=12, choices=Action, default=Action.NOTE)

    recipients = models.JSONField(default=list)
    subject = models.TextField()
    text = models.TextField(blank=True)
    html = models.TextField(blank=True)
    facts = models.JSONField(default=dict, encoder=DjangoJSONEncoder, help_text="The alert as it was then.")

    state = models.CharField(max_length=10, choices=MessageState, default=MessageState.QUEUED)
    created_at = models.DateTimeField(default=now)
    due_at = models.DateTimeField(default=now)
    batch = models.UUIDField(
        default=uuid4, help_text="Shared by rows that leave as one; the same on retries."
    )
    attempts = models.PositiveIntegerField(default=0)
    failing_since = models.DateTimeField(null=True)
    reached = models.JSONField(default=list, help_text="The recipients that a retry leaves out.")
    encrypted_secret = models.TextField(blank=True, help_text="The routing key that a page went out with.")
    sent_at = models.DateTimeField(null=True)
    remark = models.TextField(blank=True, help_text="The last error, or why it was cancelled.")

    class Meta:
        indexes = [
            models.Index(fields=["state", "due_at"], name="messages_by_state"),
            models.Index(fields=["thread", "channel"], condition=~Q(thread=""), name="messages_by_thread"),
        ]

    def __str__(self) -> str:
        return self.subject

    @property
    def is_mail(self) -> bool:
        return self.channel is None or self.channel.kind == ChannelKind.EMAIL

    @property
    def is_for_customer(self) -> bool:
        return self.customer_id is not None and self.alert_id is None


class Attachment(models.Model):
    message = models.ForeignKey(Message, models.CASCADE, related_name="attachments")
    name = models.CharField(max_length=255)
    content = models.BinaryField()
    media_type = models.CharField(max_length=100)
